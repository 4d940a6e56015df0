//! Languages, and which bundles are translated.

use mig_core::{Map, Result, Text};

use crate::draft::{Bundle, Draft, or_else};
use crate::tree::{Tree, set};

impl Draft {
    pub(crate) fn languages(&mut self) -> Result<()> {
        // The table outlives the Locale module, and so does the content in its languages.
        let languages = if self.old.has_table("languages") {
            self.rows("system", "languages", "weight")?
        } else {
            Vec::new()
        };
        if languages.iter().all(|it| it.text("language") == "en") {
            return Ok(());
        }
        self.need("language");
        let usual = self.new.default_language();
        for language in languages {
            let (id, direction) = (language.text("language"), language.flag("direction"));
            let settings = map!(
                "id": id, "label": (language.text("name")), "direction": (if direction { "rtl" } else { "ltr" }),
                "weight": (language.int("weight")), "locked": false,
            );
            let name = format!("language.entity.{id}");
            if self.config(&name).is_none() && id != usual {
                self.add_prefix(&id, language.text("prefix"), &usual);
            }
            self.add(&name, tree!({}), settings);
        }
        if let Some(old) = self.old.default_language().filter(|it| *it != usual) {
            self.note(format!(
                "The old site's default language is `{old}`; the new site's is not changed."
            ));
        }
        Ok(())
    }

    /// An imported language does not get its path prefix by itself.
    fn add_prefix(&mut self, language: &str, prefix: Text, usual: &str) {
        let negotiation = self.change("language.negotiation");
        if negotiation.is_empty() {
            *negotiation = map!(
                "session": {"parameter": "language"},
                "url": {"source": "path_prefix", "prefixes": {usual: ""}, "domains": {usual: ""}},
                "selected_langcode": "site_default",
            );
        }
        let prefix = if prefix.is_empty() { language } else { &prefix };
        set(negotiation, &format!("url/prefixes/{language}"), prefix.into());
        set(negotiation, &format!("url/domains/{language}"), "".into());
    }

    /// Turns Content Translation on for a bundle.
    pub(crate) fn translate(&mut self, bundle: &Bundle) {
        let Bundle { entity_type, new, config, .. } = bundle;
        let name = format!("language.content_settings.{entity_type}.{new}");
        self.need("language");
        self.need("content_translation");
        let dependencies =
            tree!({"config": (Vec::from_iter(config)), "module": ["content_translation"]});
        let settings = map!(
            "id": (format!("{entity_type}.{new}")), "target_entity_type_id": entity_type, "target_bundle": new,
            "default_langcode": "site_default", "language_alterable": true,
        );
        self.add(&name, dependencies, settings);
        let path = "third_party_settings/content_translation/enabled";
        if !self.config(&name).is_some_and(|it| it.flag(path)) {
            set(self.change(&name), path, true.into());
        }
    }

    /// Whether Entity Translation has any translation of an entity of this type.
    pub(crate) fn has_translations(&mut self, entity_type: &str) -> Result<bool> {
        let count = self.count(
            "entity_translation",
            "t.entity_type = ? AND t.source <> ''",
            &[entity_type],
        )?;
        Ok(count > 0 && self.old.has_module("entity_translation"))
    }

    /// Adds the migration of a bundle's Entity Translations, to run after the migration `original`.
    pub(crate) fn migrate_translations(
        &mut self,
        bundle: &Bundle,
        original: &str,
        source: Map,
        mut process: Map,
    ) {
        let Bundle { entity_type, new, .. } = bundle;
        self.translate(bundle);
        process.extend(map!(
            "langcode": (or_else("language", "und")), "content_translation_source": "source",
            "content_translation_outdated": "translate",
        ));
        let source = self.plugin(&format!("d7_{entity_type}_entity_translation"), source);
        let destination = map!("plugin": (format!("entity:{entity_type}")), "default_bundle": new, "translations": true);
        let (id, label) = (format!("{original}_et"), format!("Translations: {entity_type} {new}"));
        self.migrate(&id, &label, [source, process, destination], &[original]);
    }
}
