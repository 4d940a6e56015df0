//! The files, databases and sites that the manual's examples speak of.

#[allow(dead_code, reason = "the manual needs little of it")]
#[path = "../../../bins/mig/tests/cli/jsonapi/stand_in.rs"]
mod stand_in;

use std::any::Any;
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Child;

use mig_testkit::servers::SOLR_CLOUD;
use mig_testkit::web::{Server, answer};
use mig_testkit::{Ran, Sandbox, built};
use regex_lite::{Captures, Regex};
use serde_json::json;

use crate::dbcopy::{Db, connect};
use crate::{mssql, solr};

const SHOP: &str = "CREATE TABLE result (user_number int PRIMARY KEY, user_name varchar(50));
INSERT INTO result VALUES (1, 'one'), (2, 'two');
CREATE TABLE products (id int PRIMARY KEY, price int);
INSERT INTO products VALUES (1, 5), (2, 15);
CREATE TABLE orders (id int PRIMARY KEY, updated_at timestamp NULL);
INSERT INTO orders VALUES (1, '2027-01-01 10:00:00'), (9, '2027-01-02 10:00:00')";

const ARTICLES: &str = "id: articles
source: {plugin: csv, path: orders.csv, ids: [id]}
process: {title: customer}
destination: {plugin: 'entity:node', default_bundle: article}";

const DRUPAL7: &str = include_str!("../../../crates/source-drupal7/tests/site.sql");

/// No configuration is imported here, so the old site keeps only what the new one has a place for.
const WITHOUT_NEW_CONFIGURATION: &str = "DELETE FROM old_node; DELETE FROM old_node_type; DELETE FROM old_comment;
DELETE FROM old_taxonomy_term_data; DELETE FROM old_taxonomy_vocabulary; DELETE FROM old_users_roles;
DELETE FROM old_profile_field; DELETE FROM old_menu_links; DELETE FROM old_file_managed WHERE fid <> 2";

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A folder with the examples, and what stands in for each location that has been named.
pub struct Stage {
    folder: Sandbox,
    locations: HashMap<String, String>,
    kept: Vec<Box<dyn Any>>,
}

impl Stage {
    pub fn new() -> Self {
        let stage =
            Self { folder: Sandbox::new("sh"), locations: HashMap::new(), kept: Vec::new() };
        stage.copy("etl", "etl");
        stage.run("mkdir docs project; for name in orders people export; do cp etl/orders.csv $name.csv; done");
        stage
    }

    fn copy(&self, example: &str, to: &str) {
        let from = root().join("docs/examples").join(example);
        self.run(&format!("[ -e {to} ] || cp -R '{}' {to}", from.display()));
    }

    fn run(&self, script: &str) {
        Ran::from(self.shell(script)).exits(0);
    }

    /// Starts a script, in which `drush` knows a site on SQLite, and does nothing else.
    pub fn shell(&self, script: &str) -> Child {
        let programs = built("mig").with_file_name("");
        let path = format!(
            "{}:{}:{}",
            self.folder.path().join("bin").display(),
            programs.display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = self.folder.command(&["-ec", script]);
        command.env("PATH", path).env("KETTLE_HOME", self.folder.path()).spawn().unwrap()
    }

    /// The command with each location replaced, so that it reaches only the tests' own servers.
    pub fn localized(&mut self, command: &str) -> String {
        if command.contains("docs/examples") {
            self.copy("", "docs/examples");
        }
        if command.contains(" articles") && !command.contains("mig new") {
            self.folder.write("articles.yml", ARTICLES);
        }
        if command.contains("mig init") {
            self.drupal();
        }
        let pattern =
            Regex::new(r#"\b[a-z]+://[^\s'"]+|\b(SRC|DST|OLD|NEW)\b|/var/www/old|8080"#).unwrap();
        let replace = |found: &Captures<'_>| {
            let name = &found[0];
            if !self.locations.contains_key(name) {
                let location = self.stand_in(name);
                self.locations.insert(name.into(), location);
            }
            self.locations[name].clone()
        };
        pattern.replace_all(command, replace).into()
    }

    fn stand_in(&mut self, location: &str) -> String {
        let is_source = ["//db/", "@db/", "//old:", "@old/", "SRC", "OLD"]
            .iter()
            .any(|it| location.contains(it));
        let shop = |db: Db| {
            is_source.then(|| db.run(SHOP));
            (db.url.clone(), Box::new(db) as Box<dyn Any>)
        };
        let (url, kept): (String, Box<dyn Any>) = match location.split(':').next().unwrap() {
            "sqlite" => return location.into(),
            "8080" => return "0".into(),
            "/var/www/old" => return "old".into(),
            "mysql" if location.ends_with("/drupal") => return self.drupal(),
            "mysql" if location.ends_with("/drupal7") => return self.drupal7(),
            "mssql" => return format!("'{}'", mssql::fresh("manual").0),
            "postgres" | "SRC" | "DST" | "OLD" | "NEW" => shop(Db::postgres()),
            "mysql" => shop(Db::mariadb()),
            "http" if location.contains("/solr/") => {
                let collection = match is_source {
                    true => solr::Scratch::filled(1, 20),
                    false => solr::Scratch::unborn(&SOLR_CLOUD),
                };
                (collection.to_string(), Box::new(collection))
            }
            "https" if location.contains("/jsonapi/") => {
                let articles =
                    json!({"data": [{"id": "a", "attributes": {"title": "One"}}, {"id": "b"}]});
                return Server::new(move |_| answer(200, "", &articles.to_string())).url;
            }
            "https" => {
                let site = stand_in::StandIn::new();
                (site.server.url.replace("//", "//ann:hunter2@"), Box::new(site))
            }
            _ => panic!("nothing stands in for {location}"),
        };
        self.kept.push(kept);
        url
    }

    /// A real site's database, and a `drush` that says where it is.
    fn drupal(&self) -> String {
        let database = self.folder.path().join("drupal.sqlite");
        if !database.exists() {
            let dump = File::open(root().join("../shared/drupal/site/site.sqlite.gz")).unwrap();
            std::io::copy(
                &mut flate2::read::GzDecoder::new(dump),
                &mut File::create(&database).unwrap(),
            )
            .unwrap();
            let status =
                json!({"db-driver": "sqlite", "db-name": database, "root": self.folder.path()});
            self.folder.write("bin/drush", format!("#!/bin/sh\necho '{status}'"));
            self.folder.write("bin/ddev", "#!/bin/sh\nexec \"$@\"");
            self.run("chmod +x bin/*");
        }
        format!("sqlite://{}", database.display())
    }

    fn drupal7(&self) -> String {
        let url = format!("sqlite://{}", self.folder.path().join("drupal7.sqlite").display());
        connect(&url).run_script(&format!("{DRUPAL7} {WITHOUT_NEW_CONFIGURATION}")).unwrap();
        self.folder.write("old/sites/default/files/a.txt", "a");
        url
    }
}
