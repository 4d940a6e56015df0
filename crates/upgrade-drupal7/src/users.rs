//! Accounts, with their pictures and the values of the Profile module.

use mig_core::{Map, Result, Value};

use crate::draft::{Bundle, Draft, copied, or_else, unless_empty};
use crate::fields::OldField;
use crate::tree::Tree;

impl Draft {
    pub(crate) fn users(&mut self) -> Result<()> {
        self.need("user");
        // Without it, Drupal cannot check the old passwords.
        self.need("phpass");
        self.name_roles()?;
        let bundle =
            Bundle { entity_type: "user", old: "user".into(), new: "user".into(), config: None };
        let usual = self.old.default_language().unwrap_or("en".into());
        let roles: Map =
            self.roles.iter().map(|(rid, id)| (rid.to_string().into(), tree!(id))).collect();
        let mut process = copied("uid name pass mail init created access login status timezone");
        process.extend(map!(
            "langcode": (or_else("entity_language", &usual)),
            "preferred_langcode": (or_else("language", &usual)),
            "roles": {"plugin": "static_map", "source": "roles", "map": roles, "default_value": "authenticated"},
        ));
        let fields = self.fields(&bundle)?;
        process.extend(fields.all.clone());
        self.add_picture(&bundle, &mut process)?;
        self.add_profile(&bundle, &mut process)?;
        let parts = [self.plugin("d7_user", map!()), process, map!("plugin": "entity:user")];
        self.migrate("d7_user", "Users", parts, &["d7_file"]);
        if self.has_translations("user")? {
            let mut process = map!("uid": "entity_id", "content_translation_status": "status");
            process.extend(fields.translatable);
            self.migrate_translations(&bundle, "d7_user", map!(), process);
        }
        Ok(())
    }

    fn add_picture(&mut self, bundle: &Bundle, process: &mut Map) -> Result<()> {
        if self.count("users", "t.picture <> 0", &[])? > 0 {
            let instance =
                tree!({"label": "Picture", "settings": {"file_extensions": "png gif jpg jpeg"}});
            let name =
                self.add_field(bundle, &OldField::plain("user_picture", "image", instance))?;
            process.extend(name.map(|(name, _)| (name, unless_empty("picture"))));
        }
        Ok(())
    }

    /// A profile value may have been private, so none is displayed.
    fn add_profile(&mut self, bundle: &Bundle, process: &mut Map) -> Result<()> {
        for old in self.rows("profile", "profile_field", "name")? {
            let kind = match &*old.text("type") {
                "checkbox" => "list_boolean",
                "date" => "date",
                _ => "text_long",
            };
            let instance =
                tree!({"label": (old.text("title")), "display": {"default": {"type": "hidden"}}});
            let mut field = OldField::plain(&old.text("name"), kind, instance);
            field.cardinality = if old.text("type") == "list" { -1 } else { 1 };
            let name = self.add_field(bundle, &field)?;
            process.extend(name.map(|(name, _)| (name, Value::from(old.text("name")))));
        }
        Ok(())
    }
}
