//! Migration files as users keep them.

use crate::{Site, THREE, TITLES};

/// In a Drupal tree it is not the default.
const OWN_DATABASE: &str = "db = 'sqlite://mig.sqlite'";

fn migration(id: &str, path: &str) -> String {
    format!(
        "id: {id}\nsource:\n  plugin: csv\n  path: {path}\n  ids: [id]\nprocess:\n  title: title\ndestination:\n  plugin: 'entity:node'\n"
    )
}

#[test]
fn migrations_are_found_anywhere_but_in_core_and_vendor() {
    let site = Site::new();
    for (path, id) in [
        ("config/sync/migrate_plus.migration.a.yml", "a"),
        ("web/modules/custom/shop/migrations/any_name.yml", "b"),
        ("web/modules/custom/shop/migrations/vendor/c.yml", "c"),
        ("web/core/modules/node/migrations/d.yml", "d"),
        ("vendor/some/package/e.yml", "e"),
    ] {
        site.write(path, migration(id, "x.csv"));
    }
    site.write("config/sync/off.yml", migration("off", "x.csv") + "status: false");
    site.write("config/sync/media.type.image.yml", "id: image\nsource: image");
    site.write("docker-compose.yml", "source: [unclosed").write("mig.toml", OWN_DATABASE);
    assert_eq!(site.run("status --names-only --format=list").exits(0).stdout, "a\nb\nc\n");
}

#[test]
fn equal_copies_are_one_and_different_ones_need_a_choice() {
    let site = Site::new();
    site.write("a.csv", THREE)
        .write("b.csv", "id,title\n9,z\n")
        .write("install/m.yml", migration("m", "a.csv"));
    let exported = "uuid: 1b\nstatus: true\nclass: null\nmigration_dependencies: {required: {}}\n";
    site.write("sync/m.yml", migration("m", "a.csv") + exported)
        .run("check")
        .exits(0)
        .says("1 of 1 migration");
    site.write("sync/m.yml", migration("m", "b.csv"));
    site.run("import m").exits(2).says("install").says("sync").says("--config-dir");
    site.run("import m --config-dir sync").exits(0);
    assert_eq!(site.rows(TITLES), "1,z");
}

#[test]
fn one_broken_file_does_not_stop_the_others() {
    let site = Site::new();
    site.csv("good", THREE, "").write("bad.yml", "id: bad\nsource:\n  plugin: csv\n path: x\n");
    site.run("import good").exits(0).never_says("bad");
    site.run("status").exits(0).says("good").says("bad.yml:4");
    site.run("import bad").exits(2).says("bad.yml:4");
    site.run("import --all --update").exits(1).says("bad.yml:4").says("3 updated");
}

#[test]
fn an_unknown_plugin_is_an_error_at_its_line_and_an_unknown_option_a_warning() {
    let site = Site::new();
    site.csv("pages", THREE, "process:\n  a:\n    plugin: defualt_value\n  b: 1\n");
    let ran = site.run("check").exits(2).says("pages.yml:5:13").says("plugin: defualt_value");
    ran.says("did you mean `default_value`?").says("pages.yml:6:6");
    assert_eq!(site.json("check pages")[0]["errors"][0]["line"], 5);
    site.csv("pages", THREE, "process:\n  a: {plugin: concat, source: [id, titel], delimeter: x}");
    site.run("import pages")
        .exits(0)
        .says("did you mean `delimiter`?")
        .says("did you mean `title`?");
}

#[test]
fn rollback_needs_neither_the_source_nor_the_pipeline() {
    let site = Site::new();
    site.csv("pages", THREE, "").run("import pages").exits(0);
    site.csv("pages", "", "source: {plugin: a_site_class}\nprocess: {a: {plugin: another}}");
    site.run("rollback pages").exits(0).says("Rolled back 3 items");
}

#[test]
fn ids_that_would_share_a_map_are_refused() {
    let site = Site::new();
    let long = "x".repeat(50);
    for name in ["a", "b"] {
        site.write(&format!("{name}.yml"), migration(&format!("{long}{name}"), "x.csv"));
    }
    site.run("import --all").exits(2).says("would share the table");
}

#[test]
fn data_is_found_from_the_web_root_and_through_modules() {
    let site = Site::new();
    site.write("web/sites/default/settings.php", "").write("data/a.csv", "id,title\n1,a\n");
    site.write("checkout/shop.info.yml", "name: Shop")
        .write("checkout/data/b.csv", "id,title\n1,b\n");
    site.write("a.yml", migration("a", "../data/a.csv"))
        .write("b.yml", migration("b", "modules/custom/shop/data/b.csv"));
    site.write("c.yml", migration("c", "/srv/old/a.csv")).write("mig.toml", OWN_DATABASE);
    site.run("import a,b").exits(0);
    site.run("import c").exits(1).says("/srv/old/a.csv");
    site.run("import c --map-path /srv/old=data").exits(0);
    assert_eq!(site.rows(TITLES), "1,a 2,b 3,a");
}
