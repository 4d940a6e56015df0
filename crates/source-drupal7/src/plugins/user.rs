use jiff::ToSpan;
use jiff::civil::Date;
use mig_core::{Build, Map, Result, Source, Text, Value};
use mig_php::{array, to_int};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::batch::Batch;
use crate::fields::{Fields, Owner};
use crate::site::text;
use crate::source::{Reading, integer, source};
use crate::{Query, Site, unpack};

/// The accounts of a [Drupal 7 site](drupal7.md) with their fields and profile values, by `uid`. It
/// adds `roles` and `entity_language`.
///
/// ```yaml
/// source: {plugin: d7_user}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Users {}

/// The roles of a [Drupal 7 site](drupal7.md) with their `permissions`, by `rid`.
///
/// ```yaml
/// source: {plugin: d7_user_role}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Roles {}

pub(super) fn user(_: Users, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "user", [integer("uid")], |site| {
        let query = site.all_of("users", "u")?.filter("u.uid > 0");
        let mut fields = Fields::of(site, "user", &["user".into()])?;
        let (mut names, has_profiles) = (fields.names(), site.has_table("profile_value"));
        if has_profiles {
            let profile = site.rows(&Query::new("profile_field", "f").columns("f", "name"))?;
            names.extend(profile.iter().map(|row| Text::from(text(&row[0]))));
        }
        let reading = Reading::new(query, "roles entity_language", move |site, batch| {
            let roles = Query::new("users_roles", "r").columns("r", "uid rid").sorted_by("uid rid");
            let mut roles = site.grouped(&roles.with_ids("r.uid", batch.ids("uid")))?;
            let mut originals = fields.originals(site, batch.ids("uid"))?;
            let is_translated = fields.is_translated;
            fields.fill(site, batch, |mut user| {
                let id = user.int("uid");
                let language =
                    originals.remove(&id).unwrap_or_else(|| user.text("language").into());
                user.set("roles", roles.remove(&id).unwrap_or_default());
                user.set("data", unpack(user.get("data")));
                user.set("entity_language", language.clone());
                let language = is_translated.then_some(language);
                Owner { bundle: "user".into(), id, revision: None, language }
            })?;
            if has_profiles { add_profiles(site, batch) } else { Ok(()) }
        });
        Ok(reading.adding(names))
    })
}

fn add_profiles(site: &mut Site, batch: &mut Batch<'_>) -> Result<()> {
    let ids = batch.ids("uid");
    let rows: foldhash::HashMap<_, _> = ids.iter().copied().zip(0..).collect();
    let query = Query::new("profile_value", "v")
        .join("profile_field", "f", "f.fid = v.fid")
        .columns("v", "uid value")
        .columns("f", "name type");
    site.each(&query.with_ids("v.uid", ids), |row| {
        let value = profile_value(row[1].take(), text(&row[3]));
        let mut user = batch.record(rows[&to_int(&row[0])]);
        user.set(text(&row[2]), value);
    })
}

fn profile_value(value: Value, kind: &str) -> Value {
    match kind {
        "date" => {
            let day = day(&unpack(&value)).map(|day| day.to_string());
            day.map(|day| Map::from_iter([("value".into(), day.into())])).into()
        }
        "list" => {
            let parts: Vec<_> = text(&value).split(['\r', '\n', ',']).collect();
            // A run of separators is one, so only the ends can be empty.
            let is_kept = |at: usize| !parts[at].is_empty() || at == 0 || at + 1 == parts.len();
            Value::List(
                (0..parts.len()).filter(|&at| is_kept(at)).map(|at| parts[at].into()).collect(),
            )
        }
        _ => vec![value].into(),
    }
}

/// The form allowed 31 February, which PHP takes for a day in March.
fn day(parts: &Value) -> Option<Date> {
    let part = |name| i16::try_from(to_int(array::get(parts, name)?)).ok();
    let first = Date::new(part("year")?, part("month")?.try_into().ok()?, 1).ok()?;
    first.checked_add((i32::from(part("day")?) - 1).days()).ok()
}

pub(super) fn role(_: Roles, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "user", [integer("rid")], |site| {
        let granted = Query::new("role_permission", "p").columns("p", "rid permission");
        let mut granted = site.grouped(&granted.sorted_by("rid permission"))?;
        Ok(Reading::new(site.all_of("role", "r")?, "permissions", move |_, batch| {
            for mut role in batch.records() {
                role.set("permissions", granted.remove(&role.int("rid")).unwrap_or_default());
            }
            Ok(())
        }))
    })
}
