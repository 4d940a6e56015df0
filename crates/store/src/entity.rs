//! `entity:TYPE` outside a Drupal site: one plain table for each entity type.

use std::sync::Arc;

use mig_core::{Column, Error, Result, Text, Type, Value};
use mig_process::Entities;
use mig_sql::{Connection, Table, TableColumn};

use crate::keyed_table::{Feed, KeyedTable, refuse_twins};
use crate::plain_search::PlainEntities;
use crate::{
    EntityDestination, EntityHome, EntityOptions, Inspector, Property, RowIs, Saver, Shape, Store,
    View, shape,
};

/// The names that Drupal gives the id and the bundle, where they are not `id` and `type`.
const ENTITY_KEYS: [(&str, &str, &str); 8] = [
    ("comment", "cid", "comment_type"),
    ("file", "fid", "type"),
    ("media", "mid", "bundle"),
    ("menu_link_content", "id", "bundle"),
    ("node", "nid", "type"),
    ("redirect", "rid", "type"),
    ("taxonomy_term", "tid", "vid"),
    ("user", "uid", "type"),
];

/// The names of an entity type's id and bundle.
pub fn keys_of(entity_type: &str) -> (&'static str, &'static str) {
    let known = ENTITY_KEYS.into_iter().find(|(name, ..)| *name == entity_type);
    known.map_or(("id", "type"), |(_, id, bundle)| (id, bundle))
}

pub(crate) struct PlainTables;

impl EntityHome for PlainTables {
    fn store(self: Arc<Self>, destination: EntityDestination) -> Result<Box<dyn Store>> {
        let (entity_type, (id, bundle)) =
            (destination.entity_type.clone(), keys_of(&destination.entity_type));
        Ok(Box::new(PlainEntity { entity_type, id, bundle, destination }))
    }

    fn expect(&self, db: &mut dyn Connection, entity_type: &str, fields: &[Text]) -> Result<()> {
        let names: Vec<_> = std::iter::once(keys_of(entity_type).0)
            .chain(fields.iter().map(Text::as_str))
            .collect();
        refuse_drupal_site(db).and_then(|()| ensure_table(db, entity_type, &names)).map(drop)
    }

    fn entities<'a>(self: Arc<Self>, view: View<'a>) -> Box<dyn Entities + 'a> {
        Box::new(PlainEntities(view))
    }
}

/// A Drupal site has tables of the same names, which plain rows would corrupt.
fn refuse_drupal_site(db: &mut dyn Connection) -> Result<()> {
    if let [Some(config), Some(_)] =
        &db.describe_columns(&["config".into(), "key_value".into()])?[..]
        && config.column("collection").is_some()
    {
        let error = Error::config("plain entity tables cannot be kept in a Drupal site");
        return Err(
            error.with_hint("the project was opened before the site was there: open it again")
        );
    }
    Ok(())
}

/// Makes an entity type's table, or widens it, for these columns. The first is the id.
fn ensure_table(db: &mut dyn Connection, entity_type: &str, names: &[&str]) -> Result<Table> {
    let plain = |name: &&str| TableColumn::new(*name, Type::Any);
    let mut columns = vec![TableColumn::new(names[0], Type::BIGINT).identity()];
    columns.extend(names[1..].iter().map(plain));
    let table = db.ensure_table(&Table::new(entity_type, columns).with_primary_key([names[0]]))?;
    table.require(names[0])?;
    let missing: Vec<_> = names.iter().filter(|name| table.column(name).is_none()).collect();
    missing.iter().try_for_each(|name| db.add_column(&table.name, &plain(name)))?;
    if missing.is_empty() { Ok(table) } else { db.require_table(&table.name) }
}

struct PlainEntity {
    entity_type: Text,
    id: &'static str,
    bundle: &'static str,
    destination: EntityDestination,
}

impl PlainEntity {
    fn check(&self, db: &mut dyn Connection) -> Result<()> {
        let EntityDestination { row_is, options, place, .. } = &self.destination;
        if options.translations || *row_is != RowIs::Entity {
            let error = Error::config(
                "a plain table has one row for each entity, so it holds no revisions or translations",
            );
            return Err(error.with_hint("give --db a Drupal site's database").at(place));
        }
        refuse_drupal_site(db)
    }

    /// Lays the properties out on the `table` that has columns of their names.
    fn keyed(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        table: impl FnOnce(&mut dyn Connection, &[&str]) -> Result<Table>,
    ) -> Result<KeyedTable> {
        self.check(db)?;
        refuse_twins(properties)?;
        let EntityOptions { default_bundle, overwrite_properties, .. } = &self.destination.options;
        let mut names = vec![self.id];
        names.extend(default_bundle.as_ref().map(|_| self.bundle));
        for Property { name, .. } in properties {
            if !names.iter().any(|taken| name.eq_ignore_ascii_case(taken)) {
                names.push(name);
            }
        }
        let feed = |name: &&str| Feed {
            property: properties.iter().position(|it| it.name.eq_ignore_ascii_case(name)),
            fallback: default_bundle.clone().filter(|_| *name == self.bundle).into(),
        };
        // Drupal names a whole field or one of its parts, as in `body/value`.
        let listed =
            |name: &str| overwrite_properties.iter().any(|it| it.split('/').next() == Some(name));
        let overwritten = names.iter().map(|name| overwrite_properties.is_empty() || listed(name));
        let table = table(db, &names)?.project(&names)?;
        let shape = Shape { table, keys: 1, overwritten: overwritten.collect() }.into();
        let feeds = names.iter().map(feed).collect();
        Ok(KeyedTable { shape, feeds, numbered: Some(0), keeps_id: true, remote: None })
    }
}

impl Store for PlainEntity {
    fn identity(&self) -> String {
        format!("the table `{}` by {}", self.entity_type, self.id)
    }

    fn id_columns(&self) -> Vec<Column> {
        vec![Column::new(self.id, Type::BIGINT)]
    }

    fn open(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        _: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        Ok(Box::new(
            self.keyed(db, properties, |db, names| ensure_table(db, &self.entity_type, names))?,
        ))
    }

    fn inspect(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
    ) -> Result<Option<Box<dyn Inspector>>> {
        let name = self.entity_type.as_str().into();
        Ok(Some(Box::new(self.keyed(db, properties, |db, _| db.require_table(&name))?)))
    }

    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        self.check(db)?;
        let Some(table) = db.columns_of(&self.entity_type.as_str().into())? else { return Ok(()) };
        shape::delete(db, &table, &table.project([self.id])?, ids)
    }
}
