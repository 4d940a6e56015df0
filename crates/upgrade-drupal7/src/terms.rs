//! Vocabularies and their terms.

use mig_core::Result;

use crate::draft::{Bundle, Draft, copied, machine_name};
use crate::tree::Tree;

impl Draft {
    pub(crate) fn terms(&mut self) -> Result<()> {
        let has_translations = self.has_translations("taxonomy_term")?;
        for vocabulary in self.rows("taxonomy", "taxonomy_vocabulary", "vid")? {
            let (old, label) = (vocabulary.text("machine_name"), vocabulary.text("name"));
            let new = machine_name(&old);
            let (id, config) = (format!("d7_term_{new}"), format!("taxonomy.vocabulary.{new}"));
            self.need("taxonomy");
            let settings = map!(
                "name": label, "vid": new, "description": (vocabulary.text("description")),
                "weight": (vocabulary.int("weight")),
            );
            self.add(&config, tree!({}), settings);
            let (source, destination) = (
                map!("bundle": old),
                map!("plugin": "entity:taxonomy_term", "default_bundle": new),
            );
            let bundle =
                Bundle { entity_type: "taxonomy_term", old, new, config: Some(config.into()) };
            let fields = self.fields(&bundle)?;
            let texts = map!("name": "name", "description/value": "description", "description/format": "format");
            let mut process = copied("tid weight parent");
            process.insert("langcode".into(), "language".into());
            process.extend(texts.clone().into_iter().chain(fields.all));
            let parts = [self.plugin("d7_taxonomy_term", source.clone()), process, destination];
            self.migrate(&id, &format!("Terms: {label}"), parts, &["d7_file"]);
            if has_translations
                && self.old.variable("entity_translation_taxonomy").flag(&bundle.old)
            {
                let mut process = map!("tid": "entity_id", "status": "status");
                process.extend(texts.into_iter().chain(fields.translatable));
                self.migrate_translations(&bundle, &id, source, process);
            }
        }
        Ok(())
    }
}
