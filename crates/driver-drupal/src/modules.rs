//! Modules whose save hooks plain SQL does not run: those that forbid it, and what the rest need later.

use mig_core::{Error, Result, Text, Value};
use mig_php::{array, to_bytes, unserialize_objects};

use crate::site::{Dig, Kind};
use crate::work::Tx;

/// Contributed modules that are known to grant access to nodes.
const GRANTING: &str = "content_access domain_access \
    node_access_test node_view_permissions nodeaccess og_access permissions_by_term private_content \
    tac_lite taxonomy_access view_unpublished";

/// Modules, and what any of them needs after content has changed.
const FOLLOW_UPS: [(&str, &str); 6] = [
    ("redis memcache", "run `drush cache:rebuild`, as its caches cannot be reached through SQL"),
    (
        "purge acquia_purge cloudflare fastly pantheon_advanced_page_cache varnish_purger",
        "purge the cache in front of the site",
    ),
    ("search_api", "run `drush search-api:rebuild-tracker`, and then `drush search-api:index`"),
    ("simple_sitemap", "run `drush simple-sitemap:generate`"),
    ("xmlsitemap", "run `drush xmlsitemap:rebuild`"),
    ("entity_usage", "run `drush entity-usage:recreate`"),
];

/// The error for something that only Drupal's own save gets right.
pub(crate) fn needs_hooks(what: impl std::fmt::Display) -> Error {
    Error::config(what.to_string()).with_hint("save through Drupal itself, with --site URL")
}

/// The modules that are known to grant access to nodes.
fn granting(tx: &mut Tx<'_>) -> Result<Vec<Text>> {
    let mut modules: Vec<Text> =
        GRANTING.split(' ').filter(|it| tx.site.has_module(it)).map(Text::from).collect();
    // Drupal 10 caches which modules implement a hook, and Drupal 11 stores it.
    for [_, data] in
        tx.select("cache_bootstrap", ["cid", "data"], &[], Some(vec!["module_implements".into()]))?
    {
        let hooks = unserialize_objects(&to_bytes(&data)?).unwrap_or_default();
        modules.extend(array::entries(hooks.at("node_grants")).map(|it| it.0));
    }
    let stored = tx.site.stored(tx.db, "hook_data", "hook_list").unwrap_or_default();
    modules.extend(
        stored
            .values()
            .flat_map(|it| array::values(it.at("node_grants")))
            .map(|it| it.to_string().into()),
    );
    modules.retain(|it| tx.site.has_module(it));
    modules.sort();
    modules.dedup();
    Ok(modules)
}

/// What controls access to nodes, as a phrase, if anything does.
pub(crate) fn node_access_control(tx: &mut Tx<'_>) -> Result<Option<String>> {
    let site = tx.site;
    let modules = match site.granting.get() {
        Some(modules) => modules,
        None => granting(tx).map(|modules| site.granting.get_or_init(|| modules))?,
    };
    if !modules.is_empty() {
        return Ok(Some(format!("the module {}", modules.join(" and "))));
    }
    // Once access has been rebuilt, the grant for everyone is there only if no module gives any.
    let Some(table) = tx.site.table(tx.db, "node_access")? else { return Ok(None) };
    let (dialect, first) = (tx.db.dialect(), tx.db.dialect().placeholder(1));
    let (table, limit) = (dialect.table(&table.name), dialect.limit(1));
    let sql = format!(
        "SELECT (SELECT realm FROM {table} WHERE nid <> 0 OR realm <> {first} {limit}), (SELECT 1 FROM {table} {limit})"
    );
    Ok(match &tx.db.rows(&sql, &["all".into()])?.concat()[..] {
        [_, Value::Null] => Some("a module (as `node_access` has no grant for everyone)".into()),
        [Value::Text(realm), _] => Some(format!("a module (with the realm `{realm}`)")),
        _ => None,
    })
}

/// Refuses to write entities of a type if a module has to see them being saved.
pub(crate) fn check(tx: &mut Tx<'_>, kind: &Kind, rebuilds_access: bool) -> Result<()> {
    if let Some(field) = kind.fields.values().find(|field| field.is_encrypted) {
        return Err(needs_hooks(format_args!(
            "the module field_encrypt has to encrypt `{}`",
            field.name
        )));
    }
    if kind.name == "node"
        && !rebuilds_access
        && let Some(control) = node_access_control(tx)?
    {
        let hint = "save through Drupal itself, with --site URL; or set `rebuild_node_access: true` in the \
                    destination, which hides the saved nodes until access is rebuilt";
        return Err(needs_hooks(format_args!(
            "{control} decides who may see each node as it is saved"
        ))
        .with_hint(hint));
    }
    if !tx.db.can_roll_back(&kind.base().name)? {
        let message = format!(
            "`{}` has no transactions, so it cannot commit with the id map",
            kind.base().name
        );
        return Err(Error::config(message).with_hint("convert the site's tables to InnoDB"));
    }
    Ok(())
}

/// Notes what the site needs now that entities of this type have changed.
pub(crate) fn note_follow_ups(tx: &mut Tx<'_>, kind: &Kind) -> Result<()> {
    let site = tx.site;
    for (modules, what) in FOLLOW_UPS {
        if let Some(module) = modules.split(' ').find(|it| site.has_module(it)) {
            site.follow_up(format!("for the module {module}, {what}"));
        }
    }
    if kind.name == "node" && site.has_module("search") {
        site.follow_up("for the module search, run `drush cron` until the content is indexed");
    }
    let plugin = format!("canonical_entities:{}", kind.name);
    if site.configs(tx.db, "pathauto.pattern.")?.values().any(|it| it.text("type") == Some(&plugin))
    {
        site.follow_up(format!(
            "for the module pathauto, run `drush pathauto:aliases-generate create {plugin}`"
        ));
    }
    Ok(())
}
