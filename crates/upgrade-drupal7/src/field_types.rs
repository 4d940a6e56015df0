//! What each type of old field becomes, with its settings and its pipeline.

use mig_core::{Map, Result, Text, Value};
use mig_php::{array, numeric};

use crate::draft::{Draft, copied, machine_name, or_else};
use crate::fields::OldField;
use crate::tree::Tree;

/// A type of field in the new site.
pub(crate) struct FieldType {
    pub name: &'static str,
    pub module: &'static str,
    pub widget: &'static str,
    pub formatter: &'static str,
}

const fn kind([name, module, widget, formatter]: [&'static str; 4]) -> FieldType {
    FieldType { name, module, widget, formatter }
}

const TYPES: &[FieldType] = &[
    kind(["boolean", "core", "boolean_checkbox", "boolean"]),
    kind(["comment", "comment", "comment_default", "comment_default"]),
    kind(["daterange", "datetime_range", "daterange_default", "daterange_default"]),
    kind(["datetime", "datetime", "datetime_default", "datetime_default"]),
    kind(["decimal", "core", "number", "number_decimal"]),
    kind(["email", "core", "email_default", "basic_string"]),
    kind(["entity_reference", "core", "entity_reference_autocomplete", "entity_reference_label"]),
    kind(["file", "file", "file_generic", "file_default"]),
    kind(["float", "core", "number", "number_decimal"]),
    kind(["image", "image", "image_image", "image"]),
    kind(["integer", "core", "number", "number_integer"]),
    kind(["link", "link", "link_default", "link"]),
    kind(["list_float", "options", "options_select", "list_default"]),
    kind(["list_integer", "options", "options_select", "list_default"]),
    kind(["list_string", "options", "options_select", "list_default"]),
    kind(["string", "core", "string_textfield", "string"]),
    kind(["string_long", "core", "string_textarea", "basic_string"]),
    kind(["telephone", "telephone", "telephone_default", "telephone_link"]),
    kind(["text", "text", "text_textfield", "text_default"]),
    kind(["text_long", "text", "text_textarea", "text_default"]),
    kind(["text_with_summary", "text", "text_textarea_with_summary", "text_default"]),
    kind(["timestamp", "core", "datetime_timestamp", "timestamp"]),
];

/// The settings in which a field's storage must be the same to hold another's values.
const DECISIVE: [&str; 6] =
    ["allowed_values", "comment_type", "datetime_type", "scale", "target_type", "uri_scheme"];
const DATE_AND_TIME: &str = r"Y-m-d\TH:i:s";

/// An old field as the new site has it.
pub(crate) struct NewField {
    pub kind: &'static FieldType,
    pub storage: Map,
    pub settings: Map,
    pub default: Value,
    pub pipeline: Value,
}

impl NewField {
    /// A field of one of [`TYPES`], with no settings.
    pub(crate) fn of(name: &str) -> Self {
        let kind = TYPES.iter().find(|kind| kind.name == name).expect("the type is listed");
        Self { kind, storage: map!(), settings: map!(), default: tree!([]), pipeline: Value::Null }
    }

    /// One whose items get the properties that `process` makes.
    fn mapped(name: &str, old: &OldField, process: Map) -> Self {
        let pipeline = tree!({"plugin": "sub_process", "source": (old.name), "process": process});
        Self { pipeline, ..Self::of(name) }
    }

    /// One whose items have just a value.
    fn simple(name: &str, old: &OldField) -> Self {
        let default = array::values(old.instance.at("default_value"))
            .map(|it| tree!({"value": (it.at("value"))}));
        let default = Value::List(default.filter(|it| !it.text("value").is_empty()).collect());
        Self { default, pipeline: tree!((old.name)), ..Self::of(name) }
    }

    /// Whether the field storage `existing` can hold this field's values.
    pub(crate) fn fits_in(&self, existing: &Map, cardinality: i64) -> bool {
        let (kind, settings, room) =
            (existing.text("type"), existing.at("settings"), existing.int("cardinality"));
        let is_wider = (self.kind.name, &*kind) == ("text_long", "text_with_summary");
        (kind == self.kind.name || is_wider)
            && (room < 0 || (0..=room).contains(&cardinality))
            && DECISIVE
                .iter()
                .all(|&key| self.storage.get(key).is_none_or(|it| it == settings.at(key)))
            && ["max_length", "precision"]
                .iter()
                .all(|key| self.storage.int(key) <= settings.int(key))
    }
}

impl Draft {
    pub(crate) fn convert(&mut self, old: &OldField) -> Result<Option<NewField>> {
        Ok(Some(match &*old.kind {
            "text" | "text_long" | "text_with_summary" => text(old),
            "number_integer" | "number_float" | "number_decimal" => number(old),
            "list_boolean" => boolean(old),
            "list_text" | "list_integer" | "list_float" => list(old),
            "phone" | "telephone" => NewField::simple("telephone", old),
            "email" => NewField::mapped("email", old, map!("value": "email")),
            "file" | "image" => file(old),
            "link_field" => link(old),
            "date" | "datetime" | "datestamp" => self.date(old),
            _ => return Ok(self.reference(old)),
        }))
    }

    fn reference(&mut self, old: &OldField) -> Option<NewField> {
        let settings = &old.settings;
        let (target, column, bundles) = match &*old.kind {
            "entityreference" => (
                settings.text("target_type"),
                "target_id",
                settings.ticked("handler_settings/target_bundles"),
            ),
            "taxonomy_term_reference" => {
                let allowed = array::values(settings.at("allowed_values"));
                ("taxonomy_term".into(), "tid", allowed.map(|it| it.text("vocabulary")).collect())
            }
            "node_reference" => ("node".into(), "nid", settings.ticked("referenceable_types")),
            "user_reference" => ("user".into(), "uid", Vec::new()),
            _ => return None,
        };
        let id = match &*target {
            "node" => self.plugin("d7_original_node", map!("source": column)).into(),
            "comment" | "file" | "taxonomy_term" | "user" => column.into(),
            _ => return None,
        };
        let id: Value = id;
        let bundles = bundles.iter().filter(|_| target == "node" || target == "taxonomy_term");
        let bundles: Map = bundles.map(|it| (machine_name(it), machine_name(it).into())).collect();
        let bundles = Some(bundles).filter(|it| !it.is_empty());
        Some(NewField {
            storage: map!("target_type": target),
            settings: map!("handler": (format!("default:{target}")), "handler_settings": {"target_bundles": bundles}),
            ..NewField::mapped("entity_reference", old, map!("target_id": id))
        })
    }

    fn date(&self, old: &OldField) -> NewField {
        let is_range = old.settings.flag("todate");
        let from = match &*old.kind {
            "datestamp" if !is_range => return NewField::mapped("timestamp", old, copied("value")),
            "datestamp" => "U",
            "date" => DATE_AND_TIME,
            _ => "Y-m-d H:i:s",
        };
        let has_time = old
            .settings
            .ticked("granularity")
            .iter()
            .any(|it| ["hour", "minute", "second"].contains(&&**it));
        // Times that knew no zone were shown as stored, and the new site shows them in its own.
        let is_local = has_time && old.settings.text("tz_handling") == "none";
        let zone = self
            .old
            .find_variable("date_default_timezone")
            .filter(|_| is_local)
            .unwrap_or("UTC".into());
        let steps = |source: Value| {
            let mut steps = vec![source];
            // A date that is only a year or a month has zeros for the rest.
            steps.extend(
                (from != "U")
                    .then(|| tree!({"plugin": "str_replace", "search": "-00", "replace": "-01"})),
            );
            steps.push(tree!({
                "plugin": "format_date", "from_format": from, "to_format": (if has_time { DATE_AND_TIME } else { "Y-m-d" }),
                "from_timezone": zone, "to_timezone": "UTC",
            }));
            Value::List(steps)
        };
        let mut process = map!("value": (steps(tree!({"plugin": "get", "source": "value"}))));
        if is_range {
            process.insert(
                "end_value".into(),
                steps(tree!({"plugin": "null_coalesce", "source": ["value2", "value"]})),
            );
        }
        let storage = map!("datetime_type": (if has_time { "datetime" } else { "date" }));
        NewField {
            storage,
            ..NewField::mapped(if is_range { "daterange" } else { "datetime" }, old, process)
        }
    }
}

/// A field that has a format in any bundle has one in all, where the others get plain text.
fn text(old: &OldField) -> NewField {
    let has_summary = old.kind == "text_with_summary";
    let mut process = copied(if has_summary { "value summary" } else { "value" });
    let name = if old.is_formatted || has_summary {
        let is_formatted = old.instance.flag("settings/text_processing");
        let format = if is_formatted {
            or_else("format", "plain_text")
        } else {
            crate::draft::constant("plain_text")
        };
        process.insert("format".into(), format);
        &*old.kind
    } else {
        &old.kind.replace("text", "string")
    };
    let mut new = NewField::mapped(name, old, process);
    if old.kind == "text" {
        new.storage =
            map!("max_length": (old.settings.child("max_length").map_or(255, mig_php::to_int)));
    }
    if has_summary {
        new.settings = map!("display_summary": (old.instance.flag("settings/display_summary")));
    }
    new
}

fn as_number(text: &Value) -> Value {
    numeric(text).map(Value::from).into()
}

fn number(old: &OldField) -> NewField {
    let (mut new, given) =
        (NewField::simple(&old.kind["number_".len()..], old), old.instance.at("settings"));
    if old.kind == "number_decimal" {
        new.storage = map!("precision": (old.settings.int("precision")), "scale": (old.settings.int("scale")));
    }
    new.settings = map!(
        "min": (as_number(given.at("min"))), "max": (as_number(given.at("max"))),
        "prefix": (given.text("prefix")), "suffix": (given.text("suffix")),
    );
    new
}

fn boolean(old: &OldField) -> NewField {
    let label = |path, usual: &str| {
        Some(old.settings.text(path)).filter(|it| !it.is_empty()).unwrap_or(usual.into())
    };
    let settings = map!("on_label": (label("allowed_values/1", "On")), "off_label": (label("allowed_values/0", "Off")));
    NewField { settings, ..NewField::simple("boolean", old) }
}

fn list(old: &OldField) -> NewField {
    let choice = |(key, label): (Text, &Value)| {
        let value = if old.kind == "list_text" { key.into() } else { as_number(&key.into()) };
        tree!({"value": value, "label": (label.to_string())})
    };
    let allowed: Vec<_> = array::entries(old.settings.at("allowed_values")).map(choice).collect();
    let storage = map!("allowed_values": allowed, "allowed_values_function": "");
    NewField { storage, ..NewField::simple(&old.kind.replace("text", "string"), old) }
}

fn file(old: &OldField) -> NewField {
    let (is_image, given) = (old.kind == "image", old.instance.at("settings"));
    let mut process = map!("target_id": "fid");
    process.extend(copied(if is_image { "alt title width height" } else { "display description" }));
    let mut new = NewField::mapped(&old.kind, old, process);
    let is_private = old.settings.text("uri_scheme") == "private";
    new.storage =
        map!("target_type": "file", "uri_scheme": (if is_private { "private" } else { "public" }));
    let (texts, flags) = if is_image {
        new.settings = map!("alt_field_required": false);
        (&["max_resolution", "min_resolution"][..], &["alt_field", "title_field"][..])
    } else {
        new.storage.extend(
            ["display_field", "display_default"]
                .map(|it| (it.into(), old.settings.flag(it).into())),
        );
        (&[][..], &["description_field"][..])
    };
    let texts = ["file_directory", "file_extensions", "max_filesize"].iter().chain(texts);
    new.settings.extend(texts.map(|&key| (key.into(), given.text(key).into())));
    new.settings.extend(flags.iter().map(|&key| (key.into(), given.flag(key).into())));
    new
}

fn link(old: &OldField) -> NewField {
    const INSIDE_OR_OUTSIDE: i64 = 0x11;
    let title: i64 = match &*old.instance.text("settings/title") {
        "none" => 0,
        "required" => 2,
        _ => 1,
    };
    NewField {
        settings: map!("title": title, "link_type": INSIDE_OR_OUTSIDE),
        pipeline: tree!({"plugin": "field_link", "source": (old.name)}),
        ..NewField::of("link")
    }
}
