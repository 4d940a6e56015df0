//! Tells of the content that no migration brings.

use mig_core::Result;
use mig_source_drupal7::Query;

use crate::draft::Draft;
use crate::tree::Tree;

/// A module, a table that holds its content, and what that is.
const CONTENT: [(&str, &str, &str); 12] = [
    ("aggregator", "aggregator_feed", "feeds"),
    ("bean", "bean", "beans"),
    ("book", "book", "places in book outlines"),
    ("field_collection", "field_collection_item", "field collection items"),
    ("flag", "flagging", "flaggings"),
    ("i18n_string", "i18n_string", "translatable strings of terms, menus and blocks"),
    ("metatag", "metatag", "sets of meta tags"),
    ("paragraphs", "paragraphs_item", "paragraphs"),
    ("poll", "poll", "polls"),
    ("profile2", "profile", "profiles"),
    ("redirect", "redirect", "redirects"),
    ("webform", "webform", "webforms"),
];

impl Draft {
    pub(crate) fn leftovers(&mut self) -> Result<()> {
        for (module, table, what) in CONTENT {
            if let (true, count @ 1..) =
                (self.old.has_module(module), self.count(table, "1 = 1", &[])?)
            {
                self.note(format!("The {what} ({count}) are left out."));
            }
        }
        let pending = Query::new("node_revision", "nr").join(
            "node",
            "n",
            "n.nid = nr.nid AND nr.vid > n.vid",
        );
        if let count @ 1.. = self.old.count(&pending)? {
            self.note(format!(
                "The revisions that are newer than their node's current one ({count}) are left out."
            ));
        }
        if self.count("node_access", "t.realm <> 'all'", &[])? > 0 {
            self.note("A module limited who sees nodes. In the new site everyone sees all that are published.".into());
        }
        if self.old.has_module("field_permissions") {
            self.note("A module limited who sees fields. In the new site everyone sees all that are displayed.".into());
        }
        for instance in self.rows("field", "field_config_instance", "entity_type")? {
            let entity_type = instance.text("entity_type");
            if !instance.flag("deleted")
                && !["comment", "node", "taxonomy_term", "user"].contains(&&*entity_type)
            {
                self.note(format!("The fields of the entity type `{entity_type}` are left out."));
            }
        }
        Ok(())
    }
}
