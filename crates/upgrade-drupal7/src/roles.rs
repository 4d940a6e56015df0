//! Roles, with those of their permissions that the new site knows.

use std::collections::{BTreeMap, BTreeSet};

use mig_core::{Map, Result, Text};

use crate::draft::{Draft, machine_name};
use crate::tree::Tree;

/// The permissions that mean the same in both sites, by their new module.
const PERMISSIONS: [(&str, &str); 13] = [
    ("block", "administer blocks"),
    (
        "comment",
        "access comments, administer comments, edit own comments, post comments, skip comment approval",
    ),
    (
        "contact",
        "access site-wide contact form, access user contact forms, administer contact forms",
    ),
    ("contextual", "access contextual links"),
    ("filter", "administer filters"),
    ("image", "administer image styles"),
    ("language", "administer languages"),
    (
        "node",
        "access content overview, administer content types, administer nodes, bypass node access, \
         view own unpublished content",
    ),
    ("path", "administer url aliases, create url aliases"),
    ("search", "administer search, search content, use advanced search"),
    (
        "system",
        "access administration pages, access content, access site in maintenance mode, access site reports, \
         administer menu, administer modules, administer site configuration, administer themes, \
         view the administration theme",
    ),
    ("taxonomy", "administer taxonomy"),
    (
        "user",
        "access user profiles, administer permissions, administer users, cancel account, change own username",
    ),
];

/// A new permission, and its module.
type Permission = (Text, &'static str);

impl Draft {
    /// Chooses each role's id, before the fields that refer to roles need it.
    pub(crate) fn name_roles(&mut self) -> Result<()> {
        let administrator = mig_php::to_int(&self.old.variable("user_admin_role"));
        for role in self.rows("user", "role", "rid")? {
            let (rid, name) = (role.int("rid"), machine_name(&role.text("name")));
            let is_powerful =
                self.config(&format!("user.role.{name}")).is_some_and(|it| it.flag("is_admin"));
            let is_reserved = ["", "anonymous", "authenticated", "administrator"].contains(&&*name);
            let id = match rid {
                1 => "anonymous".into(),
                2 => "authenticated".into(),
                _ if rid == administrator => "administrator".into(),
                // A name alone must not give a role more than it had.
                _ if is_powerful || is_reserved || self.roles.values().any(|it| *it == name) => {
                    format!("{name}_{rid}").into()
                }
                _ => name,
            };
            self.roles.insert(rid, id);
        }
        Ok(())
    }

    /// Adds the roles, once everything that has permissions is there.
    pub(crate) fn add_roles(&mut self) -> Result<()> {
        let (known, granted) = (self.permissions()?, self.rows("user", "role_permission", "")?);
        let mut lost = BTreeSet::new();
        for role in self.rows("user", "role", "rid")? {
            let id = self.roles[&role.int("rid")].clone();
            let (name, is_admin) = (format!("user.role.{id}"), id == "administrator");
            let settings = map!(
                "id": id, "label": (role.text("name")), "weight": (role.int("weight")), "is_admin": is_admin,
                "permissions": [],
            );
            self.add(&name, tree!({}), settings);
            if !is_admin {
                let own = granted.iter().filter(|it| it.int("rid") == role.int("rid"));
                let (kept, unknown): (Vec<_>, Vec<_>) =
                    own.map(|it| it.text("permission")).partition(|it| known.contains_key(it));
                lost.extend(unknown);
                grant(self.change(&name), &kept, &known);
            }
        }
        if !lost.is_empty() {
            let lost = Vec::from_iter(lost).join("`, `");
            self.note(format!("These permissions are not given to any role: `{lost}`."));
        }
        Ok(())
    }

    /// What each old permission is in the new site, if anything.
    fn permissions(&mut self) -> Result<BTreeMap<Text, Permission>> {
        let mut known = BTreeMap::new();
        let mut add = |old: &str, new: &str, module| known.insert(old.into(), (new.into(), module));
        for (module, names) in
            PERMISSIONS.into_iter().filter(|it| self.will_have_module(it.0) || it.0 == "system")
        {
            names.split(", ").for_each(|name| drop(add(name, name, module)));
        }
        for node_type in self.rows("node", "node_type", "")? {
            for action in ["create", "edit own", "edit any", "delete own", "delete any"] {
                let name = format!("{action} {} content", node_type.text("type"));
                add(&name, &name, "node");
            }
            for action in ["view", "revert", "delete"] {
                add(&format!("{action} revisions"), &format!("{action} all revisions"), "node");
            }
        }
        for vocabulary in self.rows("taxonomy", "taxonomy_vocabulary", "")? {
            let (old, new) =
                (vocabulary.int("vid"), machine_name(&vocabulary.text("machine_name")));
            for action in ["edit", "delete"] {
                add(
                    &format!("{action} terms in {old}"),
                    &format!("{action} terms in {new}"),
                    "taxonomy",
                );
            }
        }
        for format in self.rows("system", "filter_format", "")? {
            // Everyone may use plain text, so there is no permission for it.
            if format.flag("status") && format.text("format") != "plain_text" {
                let name = format!("use text format {}", format.text("format"));
                add(&name, &name, "filter");
            }
        }
        Ok(known)
    }
}

/// Of the permissions that both sites know, the role gets just those that it had. It keeps others.
fn grant(role: &mut Map, old: &[Text], known: &BTreeMap<Text, Permission>) {
    let mut permissions = BTreeSet::from_iter(role.ticked("permissions"));
    let mut modules = BTreeSet::from_iter(role.ticked("dependencies/module"));
    permissions.retain(|held| known.values().all(|(name, _)| name != held));
    for (name, module) in old.iter().map(|old| &known[old]) {
        permissions.insert(name.clone());
        modules.insert((*module).into());
    }
    role.insert("permissions".into(), tree!((Vec::from_iter(permissions))));
    crate::tree::set(role, "dependencies/module", tree!((Vec::from_iter(modules))));
}
