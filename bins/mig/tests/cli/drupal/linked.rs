//! What a save changes beyond its row: other translations, paragraphs, and files.

use serde_json::json;

use super::{IMAGE, PAGES};
use crate::Site;

const TRANSLATIONS: &str = "{plugin: 'entity:node', translations: true}";
const HISTORY: &str = "{plugin: 'entity_complete:node', default_bundle: page, translations: true}";
const PARAGRAPHS: &str = "{plugin: 'entity_reference_revisions:paragraph'}";

impl Site {
    /// Imports these rows, again if they were imported before.
    #[track_caller]
    fn saves(&self, id: &str, rows: &[&str], process: &str, destination: &str) {
        self.migration(id, rows, process, destination)
            .run(&format!("import {id} --update"))
            .exits(0);
    }

    /// Adds the permanent files 1 to 3.
    fn with_images(self) -> Self {
        let rows = [1, 2, 3].map(|number| {
            self.write(&format!("files/{number}.gif"), IMAGE);
            format!("u: 'public://{number}.gif', s: 1")
        });
        let rows = rows.each_ref().map(String::as_str);
        self.saves("files", &rows, "uri: u, status: s, changed: n", "{plugin: 'entity:file'}");
        self
    }
}

#[test]
fn the_files_of_an_image_field_follow_in_every_language_and_keep_their_texts() {
    let site = Site::drupal().with_images();
    site.installer("", |it| it.translate_pages(false));
    let process = "nid: n, langcode: l, title: l, gallery: g";
    let images = "langcode, gallery_target_id, gallery_alt, gallery_width FROM node__gallery ORDER BY langcode, delta";
    site.saves(
        "en",
        &["l: en, g: [{target_id: 1, alt: one}, {target_id: 2, alt: two}]"],
        process,
        PAGES,
    );
    site.saves("es", &["l: es"], process, TRANSLATIONS);
    site.holds(&[(images, "en,1,one,3 en,2,two,3")]);
    let spanish =
        "l: es, g: [{target_id: 2, alt: dos}, {target_id: 1, alt: uno}, {target_id: 3, alt: tres}]";
    site.saves("es", &[spanish], process, TRANSLATIONS);
    site.holds(&[(images, "en,2,one,3 en,1,two,3 en,3,tres,3 es,2,dos,3 es,1,uno,3 es,3,tres,3")]);
    site.saves(
        "en",
        &["l: en, g: [{target_id: 3, alt: three}, {target_id: 2, alt: two}]"],
        process,
        PAGES,
    );
    site.holds(&[
        (images, "en,3,three,3 en,2,two,3 es,3,tres,3 es,2,dos,3"),
        ("fid, count FROM file_usage ORDER BY fid", "2,2 3,2"),
    ]);
}

#[test]
fn an_untranslated_field_affects_every_language_unless_only_the_original_shows_it() {
    for (is_hidden, expected) in [(false, "en,1,3 es,1,3"), (true, "en,1,3 es,-,2")] {
        let site = Site::drupal();
        site.installer("", |it| it.translate_pages(is_hidden));
        let process = "nid: i, vid: n, changed: n, langcode: l, title: l, price: p";
        site.saves(
            "m",
            &["i: 1, l: en, p: 1", "i: 1, l: es, p: 1", "i: 1, l: en, p: 2"],
            process,
            HISTORY,
        );
        site.holds(&[(
            "langcode, affected, changed FROM node_field_revision WHERE vid = 3",
            expected,
        )]);
    }
}

#[test]
fn paragraphs_get_a_new_revision_with_their_holder() {
    let site = Site::drupal();
    let rows = ["w: in", "w: out, i: {target_id: 1, target_revision_id: 1}"];
    site.saves("p", &rows, "words: w, inner: i", PARAGRAPHS);
    let row = "i: 1, p: {target_id: 2, target_revision_id: 2}";
    site.saves("m", &[row, row], "nid: i, vid: n, title: n, parts: p", HISTORY);
    site.saves("old", &["v: 9"], "nid: n, vid: v, title: v", "{plugin: 'entity_revision:node'}");
    site.holds(&[
        ("revision_id, parts_target_revision_id FROM node_revision__parts", "1,2 2,4 9,6"),
        ("revision_id, inner_target_revision_id FROM paragraph_revision__inner ORDER BY 1", "2,1 4,3 6,5"),
        ("id, revision_id FROM paragraphs", "1,3 2,4"),
        (
            "revision_id, parent_type, affected FROM paragraphs_revision_data WHERE id = 2 ORDER BY 1",
            "2,node,1 4,node,- 6,node,-",
        ),
    ]);
    // The default revision of a holder has the default ones of its paragraphs.
    site.saves("back", &[row], "nid: i, parts: p", PAGES);
    site.holds(&[("id, revision_id FROM paragraphs", "1,1 2,2")]);
}

#[test]
fn a_paragraph_that_holds_itself_fails_its_row() {
    let site = Site::drupal();
    site.saves("p", &["i: {target_id: 1, target_revision_id: 1}"], "words: n", PARAGRAPHS);
    site.sql("INSERT INTO paragraph__inner VALUES ('paragraph', 0, 1, 1, 'en', 0, 1, 1)");
    site.run("import p --update").exits(1).says("1 failed").says("paragraphs hold themselves");
}

#[test]
fn a_file_turns_temporary_with_its_last_use_if_the_site_says_so() {
    for (is_on, updated, rolled_back) in
        [(false, "1,0 1,0 1,0", "1 1 1"), (true, "0,1 1,0 1,0", "0 0 1")]
    {
        let site = Site::drupal().with_images();
        let settings = json!({"make_unused_managed_files_temporary": is_on});
        site.installer("", |it| it.config("file.settings", settings));
        site.saves("kept", &["f: 3"], "title: n, image: f", PAGES);
        site.saves("m", &["f: 1", "f: 2"], "title: n, image: f", PAGES);
        site.saves("m", &["f: 2", "f: 3"], "title: n, image: f", PAGES);
        site.holds(&[("status, changed > 3 FROM file_managed", updated)]);
        site.run("rollback m").exits(0);
        site.holds(&[("status FROM file_managed", rolled_back)]);
    }
}
