//! Puts a new field on its bundle's form and pages, in its old order.

use mig_core::Value;

use crate::draft::{Bundle, Draft};
use crate::field_types::FieldType;
use crate::tree::{Tree, set};

impl Draft {
    pub(crate) fn display(
        &mut self,
        bundle: &Bundle,
        field: &str,
        instance: &Value,
        kind: &FieldType,
    ) {
        let component = |plugin: &str, weight: i64| map!("type": plugin, "weight": weight, "region": "content", "settings": {}, "third_party_settings": {});
        let widget = component(kind.widget, instance.int("widget/weight"));
        self.show(bundle, "form", "default", field, Some(widget.into()));
        let modes =
            if bundle.entity_type == "node" { &["default", "teaser"][..] } else { &["default"] };
        for mode in modes {
            let old = instance.at(&format!("display/{mode}"));
            let is_shown = old.text("type") != "hidden" && (*mode == "default" || !old.is_null());
            let plugin = match &*old.text("type") {
                "text_summary_or_trimmed" if kind.name == "text_with_summary" => {
                    "text_summary_or_trimmed"
                }
                "text_trimmed" if kind.module == "text" => "text_trimmed",
                _ => kind.formatter,
            };
            let mut formatter = component(plugin, old.int("weight"));
            formatter.insert("label".into(), old.child("label").cloned().unwrap_or("above".into()));
            self.show(bundle, "view", mode, field, is_shown.then(|| formatter.into()));
        }
    }

    fn show(
        &mut self,
        bundle: &Bundle,
        purpose: &str,
        mode: &str,
        field: &str,
        component: Option<Value>,
    ) {
        let Bundle { entity_type, new, config, .. } = bundle;
        let id = format!("{entity_type}.{new}.{mode}");
        let name = format!("core.entity_{purpose}_display.{id}");
        let settings = map!("id": id, "targetEntityType": entity_type, "bundle": new, "mode": mode, "content": {}, "hidden": {});
        self.add(&name, tree!({"config": (Vec::from_iter(config))}), settings);
        let display = self.change(&name);
        let mut needed = display.ticked("dependencies/config");
        needed.push(format!("field.field.{entity_type}.{new}.{field}").into());
        needed.sort();
        set(display, "dependencies/config", tree!(needed));
        let part = if component.is_some() { "content" } else { "hidden" };
        set(display, &format!("{part}/{field}"), component.unwrap_or(true.into()));
    }
}
