//! Placeholder values for what a stub must have.

use mig_core::{Result, Value};
use mig_php::to_int;

use crate::draft::Draft;
use crate::site::Dig;
use crate::work::Tx;

/// Fills each required field that is empty, unless that would take another entity.
pub(crate) fn complete(tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
    let bundle = draft.revision.bundle.clone();
    let kind = &bundle.kind;
    // Names and URIs must be unique.
    let mark = format!("stub-{:012x}", fastrand::u64(..1 << 48));
    for (field, instance) in bundle
        .fields()
        .filter(|(field, _)| draft.revision.items(0, field).is_empty())
        .collect::<Vec<_>>()
    {
        let is_needed = instance.definition.is("required")
            || matches!(
                (&*kind.name, &*field.name),
                ("user", "mail") | ("file", "uri") | ("comment", "name")
            );
        let allowed = field.allowed_values();
        let value: Value = match &*field.ty {
            _ if !is_needed => continue,
            "string" | "string_long" | "text" | "text_long" | "text_with_summary"
            | "redirect_source" => {
                let slash = if kind.name == "path_alias" { "/" } else { "" };
                let longest =
                    Some(to_int(field.settings.at("max_length")) as usize).filter(|it| *it > 0);
                slash
                    .chars()
                    .chain(mark.chars())
                    .take(longest.unwrap_or(usize::MAX))
                    .collect::<String>()
                    .into()
            }
            "email" => format!("{mark}@example.com").into(),
            "file_uri" => format!("public://{mark}").into(),
            "link" => "route:<nolink>".into(),
            "boolean" | "integer" | "float" | "decimal" | "timestamp" => 0.into(),
            _ if let Some(first) = allowed.first() => first.clone().into(),
            _ => continue,
        };
        draft.set(tx.db.dialect(), field, value, &mut Vec::new())?;
    }
    Ok(())
}
