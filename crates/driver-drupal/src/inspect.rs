//! Compares the site's entities with what a pipeline gives now.

use mig_core::{Purpose, Result, Value};
use mig_sql::Connection;
use mig_store::{Difference, Expected, Inspector};

use crate::draft::Draft;
use crate::items;
use crate::saver::{EntitySaver, Goal};
use crate::site::{Dig, Field};
use crate::store::{IdPart, id_part, id_parts};
use crate::work::{Tx, Work};

impl Inspector for EntitySaver {
    fn compare(
        &self,
        db: &mut dyn Connection,
        rows: Vec<Expected>,
    ) -> Result<Vec<Option<Vec<Difference>>>> {
        let mut tx = Tx { site: &self.site, db, work: &mut Work::default() };
        let (shelf, parts) = (tx.shelf(&self.kind.name)?, id_parts(&self.destination));
        rows.iter().for_each(|row| tx.want_saved(shelf, parts, &row.id));
        let mut drafts = Vec::new();
        for row in &rows {
            let langcode = id_part(parts, &row.id, IdPart::Language).map(Value::to_string);
            let turned = |draft: Draft| {
                Some(Draft {
                    at: langcode.map_or(Some(0), |it| draft.revision.translation(&it))?,
                    ..draft
                })
            };
            drafts.push(tx.edit_saved(shelf, parts, &row.id)?.and_then(turned));
        }
        if self.mappings.iter().any(|it| matches!(it.goal, Goal::Computed(_))) {
            tx.preload_computed(
                &drafts.iter().flatten().map(|it| &it.revision).collect::<Vec<_>>(),
            )?;
        }
        let compare = |(row, draft): (Expected, Option<Draft>)| {
            draft.map(|it| self.differences(&mut tx, it, row.values)).transpose()
        };
        rows.into_iter().zip(drafts).map(compare).collect()
    }
}

impl EntitySaver {
    fn differences(
        &self,
        tx: &mut Tx<'_>,
        mut draft: Draft,
        values: Vec<Value>,
    ) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        for (mapping, mut value) in self.mappings.iter().zip(values) {
            let Some(expected) = mapping
                .take(&mut value, false)
                .filter(|it| !it.to_string().contains(Purpose::UNKNOWN))
            else {
                continue;
            };
            let found = match mapping.goal {
                Goal::Nothing => continue,
                Goal::Field(field)
                    if holds(tx, &draft, &self.kind.fields[field], expected.clone()) =>
                {
                    continue;
                }
                _ => Value::from(tx.field_values(&draft.revision, draft.at, &mapping.name)?),
            };
            if let Goal::Computed(name) = mapping.goal {
                draft.computed = Default::default();
                draft.set_computed(name, expected.clone())?;
                let wanted = draft.computed.state.as_deref().or(draft.computed.path.text("alias"));
                if wanted.is_none_or(|it| {
                    Some(it.trim()) == found.text("0/alias").or(found.text("0/value"))
                }) {
                    continue;
                }
            }
            differences.push(Difference { property: mapping.name.clone(), expected, found });
        }
        Ok(differences)
    }
}

/// Whether the stored field has all that `expected` says. A save may have added more, such as a
/// default, an image's size or a term's parent.
fn holds(tx: &Tx<'_>, draft: &Draft, field: &Field, expected: Value) -> bool {
    let Some(instance) = &draft.revision.bundle.instances[field.index] else { return true };
    if matches!(&*field.ty, "password" | "changed")
        || (expected.is_null() && (field.base.is_some() || instance.definition.is("default_value")))
    {
        return true;
    }
    let Ok(mut expected) = items::from_value(tx.db.dialect(), field, expected) else {
        return false;
    };
    let found = draft.revision.items(draft.at, field);
    match (&*draft.revision.kind().name, &*field.name) {
        ("user", "roles") => expected.retain(|role| !crate::hooks::user::is_implied_role(role)),
        ("comment", "name" | "mail") if draft.revision.number("uid") != 0 => return true,
        ("redirect", "redirect_source") | ("path_alias", "alias") if !expected.is_empty() => {
            expected[0] = expected[0].to_string().trim_end_matches('/').into()
        }
        _ => {}
    }
    let is_filled_in = expected.is_empty() && field.base.is_some() && field.ty != "string";
    is_filled_in
        || (expected.len() == found.len()
            && expected
                .iter()
                .zip(found)
                .all(|(expected, found)| expected.is_null() || expected == found))
}
