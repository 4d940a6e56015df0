//! `mig` on a real Drupal site, restored from the dumps in the folder `shared` beside the checkout.

use std::fs::File;
use std::io::copy;
use std::path::Path;
use std::process::{Command, Stdio};

use mig_core::Value;
use mig_driver_postgres::Postgres;
use mig_sql::{Access, Connection, Driver};
use mig_testkit::servers::POSTGRES;
use mig_testkit::{Sandbox, built};

use crate::mysql::Scratch;

/// Enough for several batches, and for ids to be reserved in strides.
const ARTICLES: usize = 3000;

const ARTICLE_MIGRATION: &str = "id: articles
source: {plugin: csv, path: articles.csv, ids: [id]}
process:
  title: title
  body/value: title
  field_rating: rating
  path/alias: alias
  uid: {plugin: entity_lookup, source: author, entity_type: user, value_key: name, ignore_case: true}
  field_tags: {plugin: entity_generate, source: tag}
  field_related: [{plugin: skip_on_empty, method: process, source: related}, {plugin: migration_lookup, migration: articles}]
destination: {plugin: 'entity:node', default_bundle: article}";

const PAGE_MIGRATION: &str = "id: pages
source: {plugin: embedded_data, data_rows: [{id: 9000}], ids: {id: {type: integer}}}
process: {nid: id, vid: id, title: id}
destination: {plugin: 'entity:node', default_bundle: page}";

fn restore(dump: &str, client: &mut Command) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/drupal/site").join(dump);
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut child = client.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    copy(&mut flate2::read::GzDecoder::new(file), &mut child.stdin.take().unwrap()).unwrap();
    assert!(child.wait().unwrap().success());
}

fn articles(title: &str) -> String {
    let row = |id: usize| {
        let related = if id.is_multiple_of(100) { ARTICLES.to_string() } else { String::new() };
        let rating = if id == 7 { "high" } else { "1.5" };
        format!("{id},{title} {id},{rating},/a/{id},ADMIN,tag {},{related}\n", id % 3)
    };
    format!(
        "id,title,rating,alias,author,tag,related\n{}",
        (1..=ARTICLES).map(row).collect::<String>()
    )
}

fn import_update_and_roll_back(url: &str, mut db: Box<dyn Connection>) {
    let project = Sandbox::new(built("mig"));
    project.write("articles.yml", ARTICLE_MIGRATION).write("pages.yml", PAGE_MIGRATION);
    let run = |command: &str| project.run(&format!("--db {url} {command}"));
    let expect = |db: &mut dyn Connection, from: &str, rows: usize| {
        assert_eq!(
            db.value(&format!("SELECT count(*) FROM {from}"), &[]).unwrap(),
            Value::from(rows as u64),
            "{from}"
        );
    };
    let imported = ARTICLES - 1;
    project.write("articles.csv", articles("Ä"));
    run("import pages,articles").exits(1).says("1 failed").says("field_rating");
    for from in [
        "node_field_data WHERE uid = 1",
        "node_revision__body",
        "path_alias",
        "taxonomy_index",
        "comment_entity_statistics",
    ] {
        expect(&mut *db, from, imported);
    }
    expect(&mut *db, "taxonomy_term_field_data WHERE vid = 'tags'", 3);
    // The site's own counter has moved past every id, so an editor's next node does not collide.
    db.execute("INSERT INTO node (type, uuid, langcode) VALUES ('page', 'editor', 'en')", &[])
        .unwrap();
    expect(&mut *db, "node WHERE nid > (SELECT nid FROM node WHERE uuid = 'editor')", 0);

    project.write("articles.csv", articles("Ö"));
    run("import articles --update").exits(1).says(&format!("{imported} updated"));
    expect(&mut *db, "node_field_revision WHERE title LIKE 'Ö%'", imported);
    expect(&mut *db, "path_alias", imported);
    expect(&mut *db, "cachetags WHERE tag LIKE 'node:%'", imported);
    run("verify articles").says("0 missing, 0 extra, 1 failed, 0 differing");

    run("rollback articles,pages").exits(0);
    expect(&mut *db, "node", 1);
    for table in [
        "node_revision",
        "node_field_data",
        "node_revision__body",
        "path_alias_revision",
        "taxonomy_index",
    ] {
        expect(&mut *db, table, 0);
    }
}

#[test]
fn a_site_on_mariadb() {
    let scratch = Scratch::new("drupal");
    let url = url::Url::parse(&scratch.url).unwrap();
    let mut client = Command::new("mariadb");
    client.args(["--no-defaults", "--host", url.host_str().unwrap(), "--user", url.username()]);
    client.arg(format!("--port={}", url.port().unwrap_or(3306))).arg(&url.path()[1..]);
    restore("site.mariadb.sql.gz", client.env("MYSQL_PWD", url.password().unwrap_or_default()));
    import_update_and_roll_back(&scratch.url, scratch.another());
}

#[test]
fn a_site_on_postgresql() {
    let mut server = Postgres.connect(&POSTGRES.url(), Access::Write).unwrap();
    let drop_database = "DROP DATABASE IF EXISTS mig_drupal WITH (FORCE)";
    [drop_database, "CREATE DATABASE mig_drupal"]
        .into_iter()
        .for_each(|sql| server.run_script(sql).unwrap());
    let mut url = url::Url::parse(&POSTGRES.url()).unwrap();
    url.set_path("mig_drupal");
    restore(
        "site.postgresql.sql.gz",
        Command::new("psql").args(["--quiet", "--set=ON_ERROR_STOP=1", url.as_str()]),
    );
    import_update_and_roll_back(
        url.as_str(),
        Postgres.connect(url.as_str(), Access::Write).unwrap(),
    );
    server.run_script(drop_database).unwrap();
}
