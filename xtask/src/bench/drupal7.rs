//! The sources that read a database, beside reading the same tables with plain queries.

use anyhow::Result;

use super::Args;
use super::database::{ENGINES, Scratch, time_script};
use super::project::Project;
use super::report::Table;
use super::shapes::ROWS;

const SITE: &str = include_str!("../../../crates/source-drupal7/tests/site.sql");

/// A table, the values of a further row from its number `n`, and the index that Drupal gives it.
const CONTENT: [(&str, &str, &str); 15] = [
    ("node", "n, n, 'tea', 'de', 2, 1, n, n, 2, 0, 0, 0, 0", "nid"),
    ("node_revision", "n, n, 1, concat('Tea ', n), '', n", "vid"),
    (
        "field_revision_body",
        "'node', 0, n, n, 'de', 0, concat('Green, mild and sweet: ', n), '', 'simple'",
        "entity_id",
    ),
    ("field_revision_field_origin", "'node', 0, n, n, 'und', 0, n % 50", "entity_id"),
    ("field_revision_field_price", "'node', 0, n, n, 'und', 0, 4.25", "entity_id"),
    ("entity_translation", "'node', n, n, 'de', '', 2, 1, 0, n, n", "entity_id"),
    ("entity_translation_revision", "'node', n, n, 'de', '', 2, 1, 0, n, n", "revision_id"),
    (
        "users",
        "n, concat('u', n), 'x', concat(n, '@example.org'), n, 0, 0, 1, 'UTC', '', 0, '', 'a:0:{}'",
        "uid",
    ),
    ("users_roles", "n, 3", "uid"),
    ("comment", "n, 0, n, 2, 'Good', '', n + 999, n, 1, '01/', 'u', '', '', 'de'", "cid"),
    ("field_data_comment_body", "'comment', 0, n, n, 'und', 0, 'Very good', 'simple'", "entity_id"),
    ("taxonomy_term_data", "n, 1, concat('Place ', n), '', 'simple', 0", "tid"),
    ("taxonomy_term_hierarchy", "n, 2", "tid"),
    ("file_managed", "n, 1, 'a.txt', concat('public://', n), 'text/plain', 1, n + 999", "fid"),
    ("url_alias", "n, concat('node/', n), concat('tea/', n), 'de'", "pid"),
];

const NODES: &str = "node node_revision field_revision_body field_revision_field_origin field_revision_field_price entity_translation";
/// Each source, its other options, the id of its last row with `N` for the number, and its tables.
const SOURCES: [(&str, &str, &str, &str); 8] = [
    ("d7_node", "", "N", NODES),
    ("d7_node_complete", "", "N:N:de", NODES),
    ("d7_user", "", "N", "users users_roles"),
    ("d7_comment", "", "N", "comment field_data_comment_body"),
    ("d7_taxonomy_term", "", "N", "taxonomy_term_data taxonomy_term_hierarchy"),
    ("d7_file", "constants: {source_base_path: .}", "N", "file_managed"),
    ("d7_url_alias", "", "N", "url_alias"),
    ("table", "table_name: old_node, id_fields: {nid: {type: integer}}", "N", "node"),
];

/// One with many fields, one with few and one with none.
const DISTANT: [&str; 3] = ["d7_node", "d7_comment", "table"];

pub fn run(args: &Args) -> Result<()> {
    let (mut table, mut later) = (Table::new(args, "Drupal 7 sources"), Vec::new());
    let (last, start_up) = (args.scaled(ROWS / 8), Project::read_nothing(args)?);
    for engine in ENGINES {
        let db = Scratch::new(engine)?;
        fill(&db, last)?;
        for (name, options, id, tables) in SOURCES.into_iter().filter(|it| db.wants(args, it.0)) {
            let (source, id) =
                (format!("plugin: {name}, {options}"), id.replace('N', &last.to_string()));
            let read =
                |url| Project::new().read(&source, &id, &format!("--connection migrate={url}"));
            let queries: String =
                tables.split(' ').map(|it| format!("SELECT * FROM old_{it};\n")).collect();
            let ours = args.best(|| read(&db.url))?;
            table.add(
                &format!("{name}, {}", db.engine),
                ours,
                "start-up and a query for each table",
                start_up + time_script(&db.url, &queries)?,
            )?;
            if let Some(url) = db.distant_url.as_ref().filter(|_| DISTANT.contains(&name)) {
                later.push(db.distant(name, read(url)?, ours)?);
            }
        }
    }
    let mut distant = Table::new(args, "Drupal 7 sources, 20 ms away");
    later.into_iter().try_for_each(|it| it.add_to(&mut distant))
}

fn fill(db: &Scratch, last: u64) -> Result<()> {
    db.run(SITE)?;
    db.count_to(last)?;
    for (table, values, indexed) in CONTENT {
        db.run(&format!(
            "INSERT INTO old_{table} SELECT {values} FROM numbers WHERE n > 9;\nCREATE INDEX by_{table} ON old_{table} ({indexed})"
        ))?;
    }
    db.analyze()
}
