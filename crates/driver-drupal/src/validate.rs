//! `validate: true`: the constraints that the site's field definitions state.

use mig_core::{Error, Result, Text, Value};
use mig_php::{Url, array, to_float, to_int};
use mig_process::Search;

use crate::draft::Draft;
use crate::items;
use crate::search::by;
use crate::site::{Dig, Field, Instance, Kind};
use crate::work::Tx;

/// The constraints by which no two entities may have one value.
const UNIQUE: [&str; 4] = ["UniqueField", "UserNameUnique", "UserMailUnique", "FileUriUnique"];
const LINK_SCHEMES: &str = "internal entity route base http https ftp news nntp tel telnet mailto irc ssh sftp webcal rtsp";

fn unique_search(kind: &Kind, field: &Field) -> Option<Search> {
    let constraints = field.base.as_ref()?.at("constraints");
    let is_unique = UNIQUE.iter().any(|name| array::get(constraints, name).is_some());
    is_unique.then(|| Search { ignore_case: field.ty != "file_uri", ..by(&kind.name, &field.name) })
}

/// Whether saving a field reads other entities. A user's name is always checked, for a clear message.
pub(crate) fn looks_elsewhere(kind: &Kind, field: &Field, validates: bool) -> bool {
    let is_user_name = kind.name == "user" && field.name == "name";
    is_user_name
        || validates && (field.target_type().is_some() || unique_search(kind, field).is_some())
}

/// Notes the entities that checking this value will read.
pub(crate) fn foresee(tx: &mut Tx<'_>, kind: &Kind, field: &Field, value: Value) -> Result<()> {
    kind.describe(tx.site, tx.db, field)?;
    for item in items::from_value(tx.db.dialect(), field, value)
        .unwrap_or_default()
        .chunks(field.parts.len())
    {
        is_taken(tx, kind, field, &item[field.main], 0)?;
        reference(tx, field, &Value::Null, &item[field.main])?;
    }
    Ok(())
}

fn is_taken(
    tx: &mut Tx<'_>,
    kind: &Kind,
    field: &Field,
    value: &Value,
    own_id: i64,
) -> Result<bool> {
    let Some(search) = unique_search(kind, field).filter(|_| !value.is_null()) else {
        return Ok(false);
    };
    Ok(tx.find(&search, &value.to_string())?.iter().any(|(id, _)| *id != own_id))
}

pub(crate) fn user_name(tx: &mut Tx<'_>, draft: &Draft) -> Result<()> {
    let (user, name) = (&draft.revision, draft.revision.get(0, "name"));
    match is_taken(tx, user.kind(), user.kind().field("name")?, name, user.id())? {
        true => Err(Error::row(format!("name: {} is taken", name.brief()))
            .with_hint("`make_unique_entity_field` adds a number")),
        false => Ok(()),
    }
}

/// Fails the row with every violation in the translation that it changed.
pub(crate) fn entity(tx: &mut Tx<'_>, draft: &Draft) -> Result<()> {
    let (revision, mut violations) = (&draft.revision, Vec::new());
    for (field, instance) in revision.bundle.fields().filter(|(field, _)| field.ty != "password") {
        let items = revision.items(draft.at, field);
        let is_required = instance.definition.is("required")
            || (&*revision.kind().name, &*field.name) == ("user", "mail");
        if items.is_empty() && is_required {
            violations.push(format!("{}: it needs a value", field.name));
        }
        for item in items.chunks(field.parts.len()) {
            let value = &item[field.main];
            let why = match shape(revision.kind(), field, instance, item) {
                None if is_taken(tx, revision.kind(), field, value, revision.id())? => {
                    Some("is taken".into())
                }
                None => reference(tx, field, instance.definition.at("settings"), value)?,
                found => found,
            };
            violations.extend(why.map(|why| format!("{}: {} {why}", field.name, value.brief())));
            let format = field
                .part("format")
                .and_then(|at| item[at].as_str())
                .filter(|_| field.ty.starts_with("text"));
            if let Some(format) = format
                && !tx.site.configs(tx.db, "filter.format.")?.contains_key(format)
            {
                violations.push(format!("{}: the site has no text format `{format}`", field.name));
            }
        }
    }
    if violations.is_empty() { Ok(()) } else { Err(Error::row(violations.join("; "))) }
}

/// Why an item is wrong in itself, to follow its main value.
fn shape(kind: &Kind, field: &Field, instance: &Instance, item: &[Value]) -> Option<String> {
    let (value, text) = (&item[field.main], item[field.main].as_str().unwrap_or_default());
    let setting = |name| {
        [instance.definition.at("settings").at(name), field.settings.at(name)]
            .into_iter()
            .find(|it| mig_php::numeric(it).is_some())
    };
    let allowed = field.allowed_values();
    let is_allowed = |it: &Text| mig_php::equal(&it.clone().into(), value);
    let is_date = |value: &Value| {
        is_date(
            value.as_str().unwrap_or_default(),
            field.settings.text("datetime_type") == Some("date"),
        )
    };
    Some(match (&*field.ty, &*kind.name, &*field.name) {
        _ if setting("max_length")
            .is_some_and(|most| text.chars().count() as i64 > to_int(most)) =>
        {
            "is too long".into()
        }
        _ if !allowed.is_empty() && !allowed.iter().any(is_allowed) => {
            format!("is not one of: {}", allowed.join(", "))
        }
        ("integer" | "float" | "decimal", ..)
            if let Some(least) = setting("min").filter(|it| to_float(value) < to_float(it)) =>
        {
            format!("is below {least}")
        }
        ("integer" | "float" | "decimal", ..)
            if let Some(most) = setting("max").filter(|it| to_float(value) > to_float(it)) =>
        {
            format!("is above {most}")
        }
        ("boolean", ..) if !matches!(value.as_int(), Some(0 | 1)) => "is neither 0 nor 1".into(),
        ("email", ..) if !is_email(text) => "is not an e-mail address".into(),
        ("datetime" | "daterange", ..) if !item.iter().all(is_date) => {
            "is not a date as the field stores it".into()
        }
        ("link", ..) => return link(text, setting("link_type").map(to_int)).map(Into::into),
        (_, "user", "name") if !is_user_name(text) => "is not a valid user name".into(),
        (_, "path_alias", "path" | "alias") if !text.starts_with('/') => {
            "does not start with a slash".into()
        }
        _ => return None,
    })
}

fn is_date(text: &str, is_day: bool) -> bool {
    let (format, parsed) =
        (if is_day { "%F" } else { "%FT%T" }, text.parse::<jiff::civil::DateTime>());
    parsed.is_ok_and(|date| date.strftime(format).to_string() == text)
}

fn is_email(text: &str) -> bool {
    let is_part = |part: &str| {
        part.split('.').all(|it| {
            !it.is_empty()
                && !it.contains(|c: char| c.is_whitespace() || "@(),:;<>[]\\".contains(c))
        })
    };
    text.len() <= 254
        && text
            .rsplit_once('@')
            .is_some_and(|(name, host)| is_part(name) && is_part(host) && host.contains('.'))
}

fn is_user_name(name: &str) -> bool {
    let is_allowed = |c: char| {
        c.is_ascii_alphanumeric() || " @+_.'-".contains(c) || (c > '\u{a0}' && !c.is_whitespace())
    };
    name.chars().all(is_allowed)
        && name.trim() == name
        && !name.contains("  ")
        && name.chars().count() <= 60
}

/// A field's `link_type` has one bit for links within the site, and one for links that lead out.
fn link(uri: &str, link_type: Option<i64>) -> Option<&'static str> {
    let scheme = Url::parse(uri)
        .and_then(|url| url.scheme)
        .filter(|it| LINK_SCHEMES.split(' ').any(|known| known.eq_ignore_ascii_case(it)));
    let Some(scheme) = scheme else { return Some("is not a URI that a link may have") };
    let bit = if ["internal", "entity", "route", "base"].contains(&scheme) { 0x01 } else { 0x10 };
    link_type
        .is_some_and(|allowed| allowed & bit == 0)
        .then_some("is not the kind of link that the field takes")
}

/// Why a reference is wrong, if the field is one.
fn reference(
    tx: &mut Tx<'_>,
    field: &Field,
    settings: &Value,
    id: &Value,
) -> Result<Option<String>> {
    let Some(target) = field.target_type() else { return Ok(None) };
    let missing = || Some(format!("is the id of no `{target}`"));
    if let Some(all) = tx.site.config_entities(tx.db, target)? {
        return Ok(missing().filter(|_| !all.contains_key(id.to_string().as_str())));
    }
    // A root term's parent is 0, and a comment's field names the type that it is on.
    if (field.name == "parent" && to_int(id) == 0)
        || (field.name == "entity_id" && field.base.is_some())
    {
        return Ok(None);
    }
    let shelf = tx.shelf(target)?;
    let Some(found) = tx.entity(shelf, to_int(id))?.map(|it| it.now()) else {
        return Ok(missing());
    };
    let mut bundles = array::values(settings.at("handler_settings/target_bundles"))
        .filter_map(Value::as_str)
        .peekable();
    if bundles.peek().is_some()
        && bundles.any(|it| it == found.bundle.name) == settings.is("handler_settings/negate")
    {
        return Ok(Some(format!(
            "is of the bundle `{}`, which the field does not take",
            found.bundle.name
        )));
    }
    let name = found.text("filename").to_lowercase();
    let endings = settings
        .text("file_extensions")
        .filter(|all| !all.split(' ').any(|it| name.ends_with(&format!(".{it}"))));
    Ok(endings.map(|all| format!("is a file whose name ends in none of: {all}")))
}
