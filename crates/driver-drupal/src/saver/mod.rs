//! Saves a migration's rows as entities, as Drupal's destination plugins do.

mod locate;
mod properties;

use std::cell::RefCell;
use std::sync::Arc;

use mig_core::{Error, Result, Value};
use mig_sql::Connection;
use mig_store::{EntityDestination, Pending, Property, Role, RowIs, Saved, Saver, Ticket};

pub(crate) use properties::{Goal, Mapping};

use crate::draft::Draft;
use crate::hooks::{paragraph, password};
use crate::site::{Field, Kind, Site};
use crate::store::{IdPart, id_parts};
use crate::work::Tx;
use crate::{stub, validate};

pub(crate) struct EntitySaver {
    pub site: Arc<Site>,
    pub kind: Arc<Kind>,
    pub destination: EntityDestination,
    pub mappings: Vec<Mapping>,
    keys: locate::KeyProperties,
    /// The properties whose values are checked against other entities.
    checked: Vec<usize>,
    /// The properties that refer to paragraphs.
    holding: Vec<usize>,
    /// All those, and the ones that say which entity a row is.
    foreseen: Vec<usize>,
    buffer: RefCell<Vec<Value>>,
}

impl EntitySaver {
    pub(crate) fn new(
        site: &Arc<Site>,
        db: &mut dyn Connection,
        destination: &EntityDestination,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let placed =
            |error: Error| error.with_kind(mig_core::ErrorKind::Config).at(&destination.place);
        let kind = site
            .kind(db, &destination.entity_type)
            .map_err(|error| error.at(&destination.place))?;
        check_fit(&kind, destination).map_err(placed)?;
        let mappings = properties::map(site, db, &kind, destination, properties, warnings)?;
        let fields = mappings.iter().enumerate().filter_map(|(index, it)| match it.goal {
            Goal::Field(field) => Some((index, &kind.fields[field])),
            _ => None,
        });
        let setting = |is_meant: &dyn Fn(&Field) -> bool| -> Vec<_> {
            fields.clone().filter(|(_, field)| is_meant(field)).map(|(index, _)| index).collect()
        };
        let checked =
            setting(&|it| validate::looks_elsewhere(&kind, it, destination.options.validate));
        let holding = setting(&|it| it.ty == paragraph::REFERENCE[0]);
        let keys = locate::KeyProperties::new(&kind, properties);
        let foreseen = [keys.id, keys.revision, keys.uri]
            .into_iter()
            .flatten()
            .chain(checked.iter().chain(&holding).copied())
            .collect();
        Ok(Self {
            site: site.clone(),
            kind,
            destination: destination.clone(),
            mappings,
            keys,
            checked,
            holding,
            foreseen,
            buffer: RefCell::default(),
        })
    }

    /// Gives the draft the row's values.
    fn apply(&self, tx: &mut Tx<'_>, draft: &mut Draft, values: &mut [Value]) -> Result<()> {
        let (is_new, dialect, buffer) =
            (draft.based_on.is_none(), tx.db.dialect(), &mut *self.buffer.borrow_mut());
        for (mapping, value) in self.mappings.iter().zip(values) {
            let Some(mut value) = mapping.take(value, is_new) else { continue };
            match mapping.goal {
                Goal::Nothing => {}
                Goal::Computed(name) => draft.set_computed(name, value)?,
                Goal::Field(field) => {
                    let field = &self.kind.fields[field];
                    let keys = &self.kind.keys;
                    if field.cell() == Some(keys.id) && !is_new
                        || field.cell() == keys.revision
                            && keys.revision.is_some()
                            && !draft.is_new_revision
                    {
                        continue;
                    }
                    if field.ty == "password" {
                        // Drupal never lets a migration change the first account's password.
                        if draft.revision.id() == 1 && !is_new {
                            continue;
                        }
                        value = password::marked(value, self.destination.options.md5_passwords)?;
                    }
                    draft.set(dialect, field, value, buffer)?;
                }
            }
        }
        Ok(())
    }
}

fn check_fit(kind: &Kind, destination: &EntityDestination) -> Result<()> {
    let lacks = |what: &str| Err(Error::config(format!("`{}` entities have no {what}", kind.name)));
    if destination.row_is != RowIs::Entity && kind.keys.revision.is_none() {
        return lacks("revisions");
    }
    if destination.options.translations && kind.keys.langcode.is_none() {
        return lacks("translations");
    }
    destination.options.default_bundle.as_ref().map_or(Ok(()), |name| kind.check_bundle(name))
}

impl Saver for EntitySaver {
    fn save(
        &self,
        db: &mut dyn Connection,
        pending: &mut Pending,
        values: &mut [Value],
        role: Role<'_>,
    ) -> Result<Saved> {
        let expected = pending.expected_rows;
        let mut tx = Tx::within(&self.site, db, pending, false);
        let shelf = tx.shelf(&self.kind.name)?;
        let is_stub = matches!(role, Role::Stub);
        tx.work.locks = true;
        if !is_stub {
            tx.work[shelf].expected = expected;
        }
        let locate::Located { mut draft, existed, is_left_alone } =
            self.locate(&mut tx, shelf, values, role)?;
        let mut ids = (draft.revision.id(), draft.based_on.unwrap_or(0));
        if !is_left_alone {
            self.apply(&mut tx, &mut draft, values)?;
        }
        let parts = id_parts(&self.destination);
        let langcode = parts
            .contains(&IdPart::Language)
            .then(|| Value::from(draft.revision.langcode(draft.at)));
        if !is_left_alone {
            match (is_stub, self.destination.options.validate) {
                (true, _) => stub::complete(&mut tx, &mut draft)?,
                (false, true) => validate::entity(&mut tx, &draft)?,
                (false, false) if self.checked.is_empty() => {}
                (false, false) => validate::user_name(&mut tx, &draft)?,
            }
            draft.shares_time = self.destination.row_is == RowIs::NextRevision;
            ids = tx.save(shelf, draft)?;
        }
        let part = |part: &IdPart| match part {
            IdPart::Entity => ids.0.into(),
            IdPart::Revision => ids.1.into(),
            IdPart::Language => langcode.clone().unwrap_or_default(),
        };
        Ok(Saved {
            id: parts.iter().map(part).collect(),
            ticket: existed.then_some(Ticket::Existed),
        })
    }

    fn foreseen(&self) -> Option<&[usize]> {
        Some(self.foreseen.as_slice()).filter(|it| !it.is_empty())
    }

    fn foresee(
        &self,
        db: &mut dyn Connection,
        pending: &mut Pending,
        values: &[Value],
        previous: &[Value],
    ) -> Result<()> {
        if previous.is_empty() && self.foreseen.is_empty() {
            return Ok(());
        }
        let mut tx = Tx::within(&self.site, db, pending, true);
        let shelf = tx.shelf(&self.kind.name)?;
        tx.work.locks = true;
        tx.want_saved(shelf, id_parts(&self.destination), previous);
        self.keys.foresee(&mut tx, shelf, values)?;
        let set = |index: &usize| match self.mappings[*index].goal {
            Goal::Field(field) => Some((&self.kind.fields[field], values[*index].clone())),
            _ => None,
        };
        for (field, value) in self.checked.iter().filter_map(set) {
            validate::foresee(&mut tx, &self.kind, field, value)?;
        }
        for (field, value) in self.holding.iter().filter_map(set) {
            paragraph::foresee(&mut tx, &self.kind, field, value)?;
        }
        Ok(())
    }

    fn expect_stubs(
        &self,
        db: &mut dyn Connection,
        pending: &mut Pending,
        count: usize,
    ) -> Result<()> {
        Tx::within(&self.site, db, pending, true).expect_side_rows(&self.kind.name, count)
    }

    fn is_slow(&self) -> bool {
        self.mappings.iter().any(
            |it| matches!(it.goal, Goal::Field(field) if self.kind.fields[field].ty == "password"),
        )
    }
}
