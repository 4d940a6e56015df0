//! What the helpers ask of Rust: variables, the log, masks and Java's patterns.

use jiff::tz::TimeZone;
use mig_core::{Error, ErrorKind, Result, Value};
use mig_java::{Flags, Regex};
use mig_kettle::{Context, Field, Format, Kind, Level, Scope};

use crate::fields::select::require_english;
use crate::text::functions;

/// Every argument is text, and empty if it was left out.
pub fn answer(context: &Context, name: &str, given: &[Value]) -> Result<Value> {
    let [first, second, third, fourth] =
        [0, 1, 2, 3].map(|at| given.get(at).and_then(Value::as_str).unwrap_or_default());
    let number = || {
        first.parse::<f64>().map_err(|_| Error::row(format!("{name}: `{first}` is not a number")))
    };
    let dates = || format(context, name, Kind::Date, [second, third, fourth]);
    let numbers = |usual| {
        format(
            context,
            name,
            Kind::Number,
            [if second.is_empty() { usual } else { second }, third, ""],
        )
    };
    let answer = || {
        Ok(match name {
            "getVariable" => context.variables.get(first).into(),
            "setVariable" => {
                let scopes = [
                    ("s", Scope::Everywhere),
                    ("r", Scope::Root),
                    ("p", Scope::Parent),
                    ("g", Scope::GrandParent),
                    ("j", Scope::Current),
                ];
                let scope = scopes
                    .into_iter()
                    .find(|it| it.0 == third)
                    .ok_or_else(|| Error::row("setVariable's level is s, r, p or g"))?;
                context.variables.set_in(scope.1, first, second);
                Value::Null
            }
            "log" => {
                let levels = [
                    ("e", Level::Error),
                    ("m", Level::Minimal),
                    ("l", Level::Detailed),
                    ("d", Level::Debug),
                    ("r", Level::Rowlevel),
                ];
                context.log(
                    levels.into_iter().find(|it| it.0 == first).map_or(Level::Basic, |it| it.1),
                    second,
                );
                Value::Null
            }
            "date2str" => dates()
                .and_then(|it| it.converted(&it.at_millis(number()? as i64)?, Kind::String))?,
            "str2date" => dates().and_then(|it| it.int(&it.parse(first, Kind::Date)?))?.into(),
            "num2str" => numbers("#,##0.###")?.converted(&number()?.into(), Kind::String)?,
            "str2num" => numbers("")?.parse(first, Kind::Number)?,
            "replace" => Regex::new(second, Flags::default())?.replace_all(first, third)?.into(),
            "groups" => Regex::whole(second)?
                .groups(first)?
                .map(|groups| groups.into_iter().map(Value::from).collect::<Vec<_>>())
                .into(),
            "initCap" => functions::capitalize(first).into(),
            "escapeXml" => functions::escape_xml(first).into(),
            "escapeHtml" => functions::escape_html(first).into(),
            "unEscapeXml" | "unEscapeHtml" => {
                functions::unescape(first, name == "unEscapeHtml").into()
            }
            _ => functions::cdata(first).into(),
        })
    };
    // A script may catch what its own arguments caused.
    answer().map_err(|error: Error| error.with_kind(ErrorKind::Row))
}

fn format(
    context: &Context,
    name: &str,
    kind: Kind,
    [mask, language, zone]: [&str; 3],
) -> Result<Format> {
    let mask = if mask.is_empty() && kind == Kind::Date { "M/d/yy h:mm a" } else { mask };
    let mut field = Field { lenient_date: true, ..Field::new(name, kind).masked(mask) };
    match language.to_lowercase().as_str() {
        language if kind == Kind::Date => require_english(mask, language)?,
        "" | "en" | "zh" | "ja" | "ko" => {}
        "de" | "es" | "it" | "nl" | "pt" | "da" | "id" | "tr" => {
            (field.decimal, field.grouping) = (",".into(), ".".into())
        }
        "fr" | "fi" | "sv" | "no" | "pl" | "cs" | "ru" => {
            (field.decimal, field.grouping) = (",".into(), "\u{a0}".into())
        }
        other => {
            return Err(Error::row(format!(
                "{name} does not know the symbols of the language `{other}`"
            )));
        }
    }
    field.zone = (!zone.is_empty())
        .then(|| TimeZone::get(zone))
        .transpose()
        .map_err(|error| Error::row(error.to_string()))?;
    Ok(context.format(&field))
}
