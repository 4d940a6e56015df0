//! Entities in a Drupal site's own tables.

mod linked;
mod site;

use serde_json::json;

use crate::Site;
use site::Installer;

const PAGES: &str = "{plugin: 'entity:node', default_bundle: page}";
const TERMS: &str = "{plugin: 'entity:taxonomy_term', default_bundle: tags}";
/// A GIF of 3 by 2 pixels, as far as its header goes.
const IMAGE: &[u8] = b"GIF89a\x03\0\x02\0\0\0\0\0\0\0";

impl Site {
    fn drupal() -> Self {
        let site = Self::new();
        site.installer("", |it| it.install());
        site
    }

    fn installer(&self, prefix: &str, work: impl FnOnce(&Installer<'_>)) {
        let db = self.db();
        db.execute_batch("PRAGMA journal_mode = WAL; BEGIN").unwrap();
        work(&Installer { db: &db, prefix });
        db.execute_batch("COMMIT").unwrap();
    }

    /// Adds a migration of these rows, which are numbered in `n`.
    fn migration(&self, id: &str, rows: &[&str], process: &str, destination: &str) -> &Self {
        let rows: Vec<_> = (1..).zip(rows).map(|(n, row)| format!("{{n: {n}, {row}}}")).collect();
        let source = format!(
            "{{plugin: embedded_data, data_rows: [{}], ids: {{n: {{type: integer}}}}}}",
            rows.join(", ")
        );
        self.write(
            &format!("{id}.yml"),
            format!(
                "id: {id}\nsource: {source}\nprocess: {{{process}}}\ndestination: {destination}"
            ),
        );
        self
    }

    /// Each query must give its rows.
    #[track_caller]
    fn holds(&self, expected: &[(&str, &str)]) {
        for (query, rows) in expected {
            assert_eq!(self.rows(&format!("SELECT {query}")), *rows, "{query}");
        }
    }
}

#[test]
fn nodes_are_imported_updated_and_rolled_back_with_what_belongs_to_them() {
    let site = Site::drupal();
    let process = "title: t, price: p, body/value: t, path/alias: a, image: {plugin: image_import, source: i, destination: 'public://in/'}, \
                   tags: {plugin: entity_generate, source: g, entity_type: taxonomy_term, value_key: name, bundle_key: vid, bundle: tags}";
    site.write("a.gif", IMAGE);
    let second = "t: Two, g: [b]";
    site.migration(
        "m",
        &["t: One, p: '1.005', g: [a, b], a: /one, i: a.gif", second],
        process,
        PAGES,
    );
    site.run("import m").exits(0).says("2 created").never_says("warning");
    site.holds(&[
        ("nid, vid, title, status, affected FROM node_field_data", "1,1,One,1,1 2,2,Two,1,1"),
        ("entity_id, price_value FROM node_revision__price", "1,1.01"),
        ("image_target_id, image_width, image_height FROM node__image", "1,3,2"),
        ("filemime, filesize, status FROM file_managed", "image/gif,16,1"),
        ("fid, type, id, count FROM file_usage", "1,node,1,1"),
        ("nid, tid FROM taxonomy_index", "1,1 1,2 2,2"),
        ("path, alias FROM path_alias", "/node/1,/one"),
        ("entity_id, comment_count FROM comment_entity_statistics", "1,0 2,0"),
        (
            "count(*) FROM cachetags WHERE tag IN ('node_list', 'node_list:page', '4xx-response')",
            "3",
        ),
    ]);
    site.run("verify m").exits(0);

    site.sql("INSERT INTO cache_entity VALUES ('values:node:1'), ('values:node:2')");
    site.migration("m", &["t: Uno, g: [b], a: /one", second], process, PAGES);
    site.run("verify m").exits(1).says("1 differing");
    site.run("import m --update").exits(0).says("2 updated");
    site.holds(&[
        ("vid, title FROM node_field_revision", "1,Uno 2,Two"),
        ("count(*) FROM node__price UNION ALL SELECT count(*) FROM file_usage", "0 0"),
        ("nid, tid FROM taxonomy_index ORDER BY nid", "1,2 2,2"),
        ("count(*) FROM path_alias", "1"),
        ("cid FROM cache_entity", "values:node:2"),
        ("tag FROM cachetags WHERE tag LIKE 'node:%'", "node:1"),
    ]);

    site.run("rollback m").exits(0);
    for table in "node node_field_revision node_revision__body path_alias taxonomy_index comment_entity_statistics cache_entity".split(' ') {
        site.holds(&[(&format!("count(*) FROM {table}"), "0")]);
    }
    site.run("import m").exits(0);
    site.holds(&[("nid FROM node", "3 4"), ("name FROM taxonomy_term_field_data", "a b")]);
}

#[test]
fn a_row_that_cannot_be_stored_fails_alone_and_takes_no_id() {
    let site = Site::drupal();
    let rows = ["t: a, p: [1, 2]", "t: b, p: many", "p: 1", "t: c, b: blog", "t: d, p: 2"];
    site.migration(
        "m",
        &rows,
        "title: t, price: p, type: b, titel: t, body/valeu: t, _aside: t",
        PAGES,
    );
    let ran =
        site.run("import m").exits(1).says("1 created, 0 updated, 4 failed").never_says("`_aside`");
    let ran = ran
        .says("it has 2 values, and the field holds 1")
        .says("is not a number")
        .says("needs a value for `title`");
    ran.says("no bundle `blog`").says("no field `titel`").says("did you mean `value`?");
    site.holds(&[("nid, title FROM node_field_data", "1,d")]);
}

#[test]
fn validation_names_every_violation() {
    let site = Site::drupal();
    site.migration("owner", &["u: ann"], "name: u", "{plugin: 'entity:user'}").run("import owner");
    let long = format!("t: {}, g: [7], f: rich", "x".repeat(41));
    let destination = "{plugin: 'entity:node', default_bundle: page, validate: true}";
    site.migration(
        "m",
        &[&long, "t: fine, f: plain, u: 1"],
        "title: t, uid: u, tags: g, body/value: t, body/format: f",
        destination,
    );
    site.run("import m")
        .exits(1)
        .says("1 created")
        .says("is too long")
        .says("7 is the id of no")
        .says("no text format `rich`");
}

#[test]
fn translations_and_revisions_come_and_go_without_the_original() {
    let site = Site::drupal();
    site.migration("history", &["v: 5, l: en, t: a, s: draft", "v: 6, l: en, t: b, s: published", "v: 7, l: es, t: c, s: draft"],
        "nid: {plugin: default_value, default_value: 3}, vid: v, langcode: l, title: t, moderation_state: s",
        "{plugin: 'entity_complete:node', default_bundle: story, translations: true}");
    site.migration("page", &["t: Spring, p: 2"], "title: t, price: p, body: t", PAGES);
    site.migration(
        "es",
        &["t: Primavera, l: es", "t: Printemps, l: fr"],
        "nid: {plugin: default_value, default_value: 4}, langcode: l, title: t, body: t",
        "{plugin: 'entity:node', translations: true}",
    );
    site.run("import history,page").exits(0);
    site.run("import es").exits(1).says("the site has no such language");
    site.holds(&[
        ("vid, langcode, title, status, affected FROM node_field_revision WHERE nid = 3", "5,en,a,0,1 6,en,b,1,1 7,en,b,1,- 7,es,c,0,1"),
        ("content_entity_revision_id, langcode, moderation_state FROM content_moderation_state_field_revision", "5,en,draft 6,en,published 7,en,published 7,es,draft"),
        ("langcode, body_value FROM node__body", "en,Spring es,Primavera"),
        ("langcode FROM node__price", "en"),
    ]);
    site.run("rollback es,history").exits(0);
    site.holds(&[
        ("nid, langcode FROM node_field_data", "4,en"),
        ("langcode FROM node_revision__body", "en"),
        ("count(*) FROM content_moderation_state", "0"),
    ]);
}

#[test]
fn a_rollback_keeps_entities_that_were_there_before() {
    let site = Site::drupal();
    site.migration("first", &["t: Kept, p: 1"], "title: t, price: p", PAGES)
        .run("import first")
        .exits(0);
    site.migration(
        "prices",
        &["t: New, p: 9", "t: Added, p: 8"],
        "nid: n, title: t, price: p",
        "{plugin: 'entity:node', default_bundle: page, overwrite_properties: [price]}",
    );
    site.migration("later", &["t: Kept"], "nid: n, title: t", "{plugin: 'entity_complete:node'}");
    site.run("import prices,later").exits(0);
    site.run("rollback prices,later").exits(0);
    site.holds(&[(
        "nid, title, price_value FROM node_field_data JOIN node__price ON nid = entity_id",
        "1,Kept,9",
    )]);
}

#[test]
fn stubs_are_filled_in_and_orphaned_terms_go_with_their_parent() {
    let site = Site::drupal();
    let process = "name: t, parent: [{plugin: skip_on_empty, method: process, source: p}, {plugin: migration_lookup, migration: m}]";
    site.migration(
        "m",
        &["t: child, p: 3", "t: shared, p: [3, 4]", "t: root", "t: other"],
        process,
        TERMS,
    )
    .run("import m")
    .exits(0);
    let tree = "name, parent_target_id FROM taxonomy_term_field_data JOIN taxonomy_term__parent ON tid = entity_id ORDER BY tid, delta";
    site.holds(&[(tree, "root,0 child,1 other,0 shared,1 shared,3")]);
    site.run("rollback m --idlist 3").exits(0);
    site.holds(&[(tree, "other,0 shared,3")]);
}

#[test]
fn passwords_are_hashed_once_and_owners_of_content_stay() {
    let site = Site::drupal();
    let old = format!("$S${}", "a".repeat(52));
    let process = "name: {plugin: make_unique_entity_field, source: u, entity_type: user, field: name}, pass: p";
    site.migration(
        "users",
        &["u: ann, p: sesame", &format!("u: Ann, p: '{old}'")],
        process,
        "{plugin: 'entity:user'}",
    );
    site.run("import users").exits(0).says("phpass").never_says("sesame");
    let accounts = "name, substr(pass, 1, 7), length(pass) FROM users_field_data";
    site.holds(&[(accounts, "ann,$2y$10$,60 Ann1,$S$aaaa,55")]);
    let before = site.rows("SELECT * FROM users_field_data");
    site.run("import users --update").exits(0);
    assert_eq!(site.rows("SELECT * FROM users_field_data"), before);
    site.migration("twin", &["u: ANN"], "name: u", "{plugin: 'entity:user'}")
        .run("import twin")
        .exits(1)
        .says("is taken");
    site.migration("pages", &["t: a"], "title: t, uid: n", PAGES).run("import pages").exits(0);
    site.run("rollback users").exits(1).says("the user owns node 1");
    site.holds(&[("uid FROM users", "1")]);
}

#[test]
fn comments_and_menu_links_take_their_places_and_go_with_their_node() {
    let site = Site::drupal();
    site.migration(
        "pages",
        &["t: a"],
        "title: t, path: {plugin: default_value, default_value: /about}",
        PAGES,
    );
    let on = "entity_type: {plugin: default_value, default_value: node}, entity_id: {plugin: default_value, default_value: 1}, \
              field_name: {plugin: default_value, default_value: comment}, pid: p, status: s, created: n";
    site.migration("comments", &["s: 1", "s: 1, p: 1", "s: 0"], on, "{plugin: 'entity:comment'}");
    let links = "title: l, menu_name: m, link: {plugin: link_uri, source: l}, parent: {plugin: menu_link_parent, source: [p, m, q]}";
    let rows = [
        "l: <front>, m: main, q: ''",
        "l: about, m: main, p: 1",
        "l: 'http://example.org', m: main, p: 9, q: node/1",
    ];
    site.migration("links", &rows, links, "{plugin: 'entity:menu_link_content'}");
    site.run("import pages,comments,links").exits(0);
    let tree = "route_name, route_param_key, depth, has_children FROM menu_tree";
    site.holds(&[
        ("thread FROM comment_field_data", "01/ 01.00/ 02/"),
        ("cid, comment_count FROM comment_entity_statistics", "2,2"),
        (tree, "<front>,,1,1 entity.node.canonical,node=1,2,1 -,,3,0"),
    ]);
    site.run("rollback pages").exits(0);
    site.holds(&[("count(*) FROM comment", "0"), (tree, "<front>,,1,1 -,,2,0")]);
}

#[test]
fn a_file_leaves_the_disk_with_its_last_row() {
    let site = Site::drupal();
    site.write("files/a.gif", IMAGE);
    site.migration(
        "m",
        &["u: 'public://a.gif'", "u: 'public://a.gif'"],
        "uri: u",
        "{plugin: 'entity:file'}",
    )
    .run("import m")
    .exits(0);
    site.run("rollback m --idlist 1").exits(0);
    assert!(site.path().join("files/a.gif").exists());
    site.run("rollback m").exits(0);
    assert!(!site.path().join("files/a.gif").exists());
}

#[test]
fn modules_that_must_see_a_save_refuse_it_or_leave_something_to_do() {
    let site = Site::drupal();
    site.installer("", |it| {
        it.enable("content_access redis workspaces");
        it.config("pathauto.pattern.all", json!({"type": "canonical_entities:node"}));
    });
    site.migration("m", &["t: a"], "title: t", PAGES)
        .run("import m")
        .exits(2)
        .says("content_access")
        .says("--site");
    site.holds(&[("count(*) FROM node", "0")]);
    let hidden = "{plugin: 'entity:node', default_bundle: page, rebuild_node_access: true}";
    site.migration("m", &["t: a"], "title: t", hidden)
        .run("import m")
        .exits(0)
        .says("node_access_rebuild")
        .says("cache:rebuild")
        .says("pathauto");
    site.sql("INSERT INTO node_access VALUES (1, 'old')");
    site.migration("m", &["t: b"], "title: t", hidden).run("import m --update").exits(0);
    site.holds(&[("nid FROM node_access", "0")]);
    site.sql("INSERT INTO workspace_association VALUES ('stage', 'node', 1)");
    site.migration("m", &["t: c"], "title: t", hidden)
        .run("import m --update")
        .exits(1)
        .says("workspaces")
        .says("--site");
    site.run("rollback m").exits(1).says("workspaces");
    site.holds(&[("title FROM node_field_data", "b")]);
}

#[test]
fn a_site_with_a_table_prefix_and_types_of_its_own_is_written_and_read() {
    let site = Site::new();
    site.installer("a_", |it| it.install());
    let process = "name: {plugin: format_date, source: n, from_format: U, to_format: 'H:i'}, place/lat: y, place/lon: x";
    site.migration("m", &["y: 1.5, x: '2'"], process, "{plugin: 'entity:venue'}")
        .run("import m")
        .exits(0);
    site.holds(&[
        ("name, place__lat, place__lon FROM a_venue", "09:00,1.5,2"),
        ("destid1 FROM a_migrate_map_m", "1"),
    ]);
    site.installer("b_", |it| it.install());
    site.run("import m").exits(2).says("--db-prefix");
    site.write("copy.yml", "id: copy\nsource: {plugin: 'content_entity:venue'}\nprocess: {name: name/0/value, place: place}\ndestination: {plugin: 'entity:venue'}");
    site.run("--db-prefix a_ import copy").exits(0).says("1 created");
    site.holds(&[
        ("id, name, place__lat FROM a_venue", "1,09:00,1.5 2,09:00,1.5"),
        ("count(*) FROM b_venue", "0"),
    ]);
}
