//! Combination lookup/update: a technical key for each combination of values.

use indexmap::IndexMap;
use mig_core::{Result, Value};
use mig_kettle::db::{Connection, Session};
use mig_kettle::options::{FieldName, Unsupported, Var};
use mig_kettle::{Context, Field, Fields, Key, Kind, Opened, Row, Site, Step, options};

use super::Columns;
use super::keys::{Keys, TechnicalKey};
use super::matcher::{Comparison, KeyTerm, Matcher};
use super::writer::{Applied, Change, Writer};

options! {
    pub struct KeyField {
        /// Field
        field: FieldName = "name",
        /// Column
        column: String = "lookup",
    }

    pub struct Combination {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "schema",
        /// Table
        table: Var = "table",
        /// Commit size
        commit: u64 = "commit" new "100",
        /// Keys
        keys: Vec<KeyField> = "fields/key",
        /// Technical key
        technical: TechnicalKey = "",
        /// Remove the key fields
        replaces: bool = "replace",
        /// Column for the time of insertion
        time_column: String = "last_update_field",
        /// Hash code
        _hash: Unsupported = "crc",
    }
}

/// The names of the fields that are added to a row for its insertion. No user's field has them.
const KEY: &str = "\0key";
const NOW: &str = "\0now";

struct Combiner {
    matcher: Matcher,
    exact: Key,
    columns: Columns,
    keys: Keys,
    context: Context,
}

impl Step for Combination {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let link = site.link(&self.connection)?;
        let table = link.table(&self.schema, &self.table)?;
        let terms: Vec<_> = self
            .keys
            .iter()
            .map(|it| KeyTerm::new(&it.column, Comparison::EqualOrNull, &it.field))
            .collect();
        let extended =
            site.input.with([Field::new(KEY, Kind::Integer), Field::new(NOW, Kind::Date)]);
        let own = [(&*self.technical.column, KEY), (&*self.time_column, NOW)]
            .into_iter()
            .filter(|it| !it.0.is_empty());
        let combiner = Combiner {
            matcher: Matcher::new(
                site,
                &link,
                &table,
                &site.input,
                &terms,
                [&*self.technical.column],
            )?,
            exact: site.key(&site.input, self.keys.iter().map(|it| &it.field))?.exact(),
            columns: Columns::new(
                site,
                &link,
                &table,
                &extended,
                self.keys.iter().map(|it| (&*it.column, &*it.field)).chain(own),
            )?,
            keys: Keys::new(site, &link, &table, &self.technical)?,
            context: site.context.clone(),
        };
        let dropped: Vec<_> = combiner.exact.indexes().filter(|_| self.replaces).collect();
        let kept = site
            .input
            .iter()
            .enumerate()
            .filter(|it| !dropped.contains(&it.0))
            .map(|it| it.1.clone());
        let fields: Fields =
            kept.chain([Field::new(&self.technical.column, Kind::Integer)]).collect();
        let mut writer = Writer::new(site, &link, self.commit, combiner).into_table(&table)?;
        writer.dropped = dropped;
        Opened::new(fields, writer)
    }
}

impl Change for Combiner {
    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied> {
        let mut distinct = IndexMap::new();
        let places = rows
            .iter()
            .map(|&row| Ok(distinct.insert_full(self.exact.of(row)?, row).0))
            .collect::<Result<Vec<_>>>()?;
        let (distinct, mut applied, mut keys): (Vec<_>, _, _) =
            (distinct.into_values().collect(), Applied::default(), Row::new());
        for run in self.matcher.runs(&distinct)? {
            let found = self.matcher.find(&mut *session.db, run)?;
            let mut fresh = self
                .keys
                .take(session, found.iter().filter(|it| it.first.is_none()).count())?
                .into_iter();
            let mut new: Vec<Row> = Vec::new();
            for (row, found) in run.iter().zip(found) {
                let known = found
                    .first
                    .map(|values| {
                        self.matcher.fetchers[0].format.converted(&values[0], Kind::Integer)
                    })
                    .transpose()?;
                keys.push(known.unwrap_or_else(|| {
                    let key = Value::from(fresh.next());
                    new.push(
                        [row, &[key.clone(), Value::Timestamp(self.context.run.host.now())][..]]
                            .concat(),
                    );
                    key
                }));
            }
            self.columns.insert(&mut *session.db, new.iter().map(Vec::as_slice))?;
            applied.inserted += new.len() as u64;
        }
        Ok(Applied { added: places.into_iter().map(|at| keys[at].clone()).collect(), ..applied })
    }
}
