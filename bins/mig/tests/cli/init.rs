//! `init`, and projects inside a Drupal tree.

use serde_json::json;

use crate::{Site, THREE};

fn tree() -> Site {
    let site = Site::new();
    site.write(".git/HEAD", "")
        .write("web/core/lib/Drupal.php", "")
        .write("web/modules/custom/a/a.info.yml", "");
    site
}

fn settings(site: &Site, folder: &str) -> String {
    std::fs::read_to_string(site.path().join(folder).join("mig.toml")).unwrap()
}

#[test]
fn the_settings_come_from_drush() {
    let mysql = json!({
        "db-driver": "mysql", "db-hostname": "db", "db-port": 3306, "db-username": "ann", "db-password": "p@ss/${X}",
        "db-name": "shop", "root": "/no/such/html/web", "files": "sites/default/files", "private": "/no/such/html/private",
    });
    let site = tree();
    site.write("status", format!("Deprecated: {{x}} in a.php\n{mysql}\nDone."));
    site.run("init status").exits(0).says("holds a password").says("container").never_says("p@ss");
    let db = "db = \"mysql://ann:p%40ss%2F%24%7BX%7D@db:3306/shop\"\n";
    assert_eq!(
        settings(&site, "."),
        format!(
            "{db}root = \"web\"\nfiles = \"web/sites/default/files\"\n\n[stream]\nprivate = \"private\"\n"
        )
    );
    site.run("init status").exits(2).says("--force");
    site.run("-C web/modules/custom/a init status").exits(0).says("under the web root");
    let inside = settings(&site, "web/modules/custom/a");
    assert!(
        inside.starts_with(
            "db = \"mysql://ann:${DRUPAL_DB_PASSWORD}@db:3306/shop\"\nroot = \"../../..\"\n"
        ),
        "{inside}"
    );
    for (status, cause) in [
        ("{\"drush-version\": \"13\"}", "no site with a database"),
        ("Drush: 13", "not the output"),
    ] {
        site.write("status", status).run("init status --force").exits(2).says(cause);
    }
    assert!(settings(&site, ".").starts_with(db));
}

#[test]
fn in_a_drupal_tree_nothing_is_stored_until_there_is_a_database() {
    let site = tree();
    site.csv("a", THREE, "");
    for command in ["import a", "status", "rollback a"] {
        site.run(command).exits(2).says("mig init");
    }
    site.run("check").exits(0);
    site.run("preview a").exits(0);
    assert!(!site.path().join("mig.sqlite").exists());
    let status =
        json!({"db-driver": "sqlite", "db-name": "../own.sqlite", "root": site.path().join("web")});
    site.write("status", status.to_string()).run("init status").exits(0);
    site.run("import a").exits(0);
    assert!(site.path().join("own.sqlite").exists());
}
