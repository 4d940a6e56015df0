//! The source `content_entity:TYPE`.

use std::sync::{Arc, OnceLock};

use mig_core::{
    Build, Column, Emitter, Error, Origin, Reader, Result, Schema, Source, Text, Type, Value,
};
use mig_fetch_file::Paths;
use mig_sql::{Access, Connection, Connections, Database};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::hooks::alias;
use crate::site::{Kind, Site};
use crate::work::{Tx, Work};

const PAGE_ENTITIES: u64 = 1000;

/// The entities of a Drupal 10 or 11 site, as in `content_entity:node`. Each field is a list of items,
/// but the parts of the id are plain values: the id, the revision's id and the language.
///
/// ```yaml
/// source: {plugin: "content_entity:node", bundle: page, add_revision_id: false}
/// process: {title: title/0/value, body: body}
/// ```
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Options {
    /// Only the entities of this bundle.
    bundle: Option<Text>,
    /// Give a row for each translation; true by default.
    include_translations: bool,
    /// Make the revision's id a part of the source id; true by default.
    add_revision_id: bool,
    /// The `--connection` of another site to read. By default, the site in `--db`.
    key: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { bundle: None, include_translations: true, add_revision_id: true, key: None }
    }
}

struct ContentEntity {
    entity_type: Text,
    options: Options,
    connections: Arc<Connections>,
    /// The site that the project has opened, whose prefix may have had to be chosen.
    prefix: Arc<TablePrefix>,
    opened: OnceLock<Result<Opened>>,
}

/// The table prefix of the site in `--db`, as a [`Registry`](mig_core::Registry) service.
#[derive(Default)]
pub struct TablePrefix(pub Option<Text>);

#[derive(Clone)]
struct Opened {
    database: Database,
    site: Arc<Site>,
    kind: Arc<Kind>,
    options: Options,
    key: Vec<Column>,
    schema: Arc<Schema>,
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let entity_type = build.name().trim_start_matches("content_entity:").into();
    let (connections, prefix) = (build.registry().service(), build.registry().service());
    Ok(Box::new(ContentEntity {
        entity_type,
        options,
        connections,
        prefix,
        opened: OnceLock::new(),
    }))
}

impl ContentEntity {
    fn reach(&self) -> Result<Opened> {
        let Self { options, connections, .. } = self;
        let (database, prefix) = match options.key.as_deref().filter(|key| *key != "default") {
            Some(key) => (connections.get(key)?, None),
            None => (connections.drivers.require(&connections.db)?, self.prefix.0.as_deref()),
        };
        let no_site = || {
            Error::config(format!("{database} holds no Drupal site"))
                .with_hint("the source `table` reads plain tables")
        };
        let db = &mut *database.connect_if_exists()?.ok_or_else(no_site)?;
        let prefix = mig_idmap::site_prefix(db, prefix)?.ok_or_else(no_site)?;
        let site = Arc::new(Site::open(db, &prefix, Arc::<Paths>::default())?);
        let kind = site.kind(db, &self.entity_type)?;
        options
            .bundle
            .iter()
            .try_for_each(|it| kind.check_bundle(it))
            .map_err(|it| it.with_kind(mig_core::ErrorKind::Config))?;
        let parts = [
            ("id", true, Type::BIGINT),
            ("revision", options.add_revision_id, Type::BIGINT),
            ("langcode", kind.current.len() > 1, Type::Text(Some(255))),
        ];
        let column = |(role, is_part, ty)| {
            Some(Column::new(kind.key_name(role).filter(|_| is_part)?, ty).required())
        };
        let key = parts.into_iter().filter_map(column).collect();
        let computed = [
            ("path", alias::path_of(&site, db, &kind)?.is_some()),
            ("moderation_state", site.has_module("content_moderation")),
        ];
        let computed = computed
            .into_iter()
            .filter(|(name, is_there)| *is_there && !kind.fields.contains_key(*name));
        let schema = Schema::untyped(
            kind.fields.keys().cloned().chain(computed.map(|(name, _)| name.into())),
        )
        .into();
        Ok(Opened { database, site, kind, options: options.clone(), key, schema })
    }

    fn opened(&self) -> Result<&Opened> {
        self.opened.get_or_init(|| self.reach()).as_ref().map_err(Error::clone)
    }
}

impl Source for ContentEntity {
    fn key(&self) -> Vec<Column> {
        self.opened().map(|it| it.key.clone()).unwrap_or_default()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.opened()?.clone()))
    }

    fn count(&self) -> Result<u64> {
        let opened = self.opened()?;
        let layouts = &opened.kind.current;
        let table =
            &layouts[if opened.options.include_translations { layouts.len() - 1 } else { 0 }].table;
        let db = &mut *opened.database.connect(Access::Read)?;
        Ok(opened.select(db, "count(*)", table, "")?.first().copied().unwrap_or(0) as u64)
    }
}

impl Opened {
    /// Selects one number from the rows of the wanted entities. The anonymous user, 0, is none.
    fn select(
        &self,
        db: &mut dyn Connection,
        what: &str,
        table: &mig_sql::Table,
        rest: &str,
    ) -> Result<Vec<i64>> {
        let dialect = db.dialect();
        let bundle = self.kind.key_name("bundle").zip(self.options.bundle.clone());
        let within = bundle
            .as_ref()
            .map(|(key, _)| format!("AND {} = {}", dialect.quote(key), dialect.placeholder(1)));
        let (id, table) = (dialect.quote(&table.columns[0].name), dialect.table(&table.name));
        let sql = format!(
            "SELECT {what} FROM {table} WHERE {id} > 0 {} {rest}",
            within.unwrap_or_default()
        );
        let rows = db.rows(&sql, bundle.map(|(_, name)| Value::from(name)).as_slice())?;
        Ok(rows.iter().filter_map(|row| row[0].as_int()).collect())
    }

    fn read_page(&self, db: &mut dyn Connection, ids: &[i64], out: &mut Emitter<'_>) -> Result<()> {
        let mut tx = Tx { site: &self.site, db, work: &mut Work::default() };
        let shelf = tx.shelf(&self.kind.name)?;
        tx.work[shelf].wanted.extend(ids);
        tx.load(shelf)?;
        let revisions: Vec<_> = tx.work[shelf].each(ids).map(|it| it.now().clone()).collect();
        tx.preload_computed(&revisions.iter().collect::<Vec<_>>())?;
        for revision in &revisions {
            for at in
                0..if self.options.include_translations { revision.translations.len() } else { 1 }
            {
                let value = |name: &str| match self.key.iter().any(|it| it.name == name) {
                    true => Ok(revision.get(at, name).to_string().into()),
                    false => tx.field_values(revision, at, name).map(Value::List),
                };
                match self.schema.names().map(value).collect::<Result<Vec<_>>>() {
                    Err(cause) if cause.kind() == mig_core::ErrorKind::Row => {
                        out.bad_row(revision.id() as u64, [], cause)?
                    }
                    row => out.row(revision.id() as u64, row?)?,
                }
            }
        }
        Ok(())
    }
}

impl Reader for Opened {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let (db, base) = (&mut *self.database.connect(Access::Read)?, self.kind.base());
        out.start(Origin {
            name: format!("the site's `{}` entities", self.kind.name),
            unit: "id",
        })?;
        let (id, limit) =
            (db.dialect().quote(&base.columns[0].name), db.dialect().limit(PAGE_ENTITIES));
        // What the import itself adds lies above this.
        let (mut after, last) =
            (0, self.select(db, &format!("max({id})"), base, "")?.pop().unwrap_or(0));
        while after < last {
            let ids = self.select(
                db,
                &id,
                base,
                &format!("AND {id} > {after} AND {id} <= {last} ORDER BY {id} {limit}"),
            )?;
            self.read_page(db, &ids, out)?;
            after = ids.last().copied().unwrap_or(last);
        }
        Ok(())
    }
}
