//! The page of `mig ui`, in headless Chromium. Each script in `ui/` works it by mouse and keyboard.

use std::path::Path;
use std::process::Command;

use mig_testkit::{PRODUCTS_JSON, Ran, Sandbox, Ui, built, products_migration};

use crate::mssql::{fresh, fresh_postgres, shown};

/// The scripts need `npm install --prefix tests/e2e/ui`, and `chromium` on PATH.
fn browse(site: &Sandbox, script: &str, arguments: &[&str]) {
    let (ui, script) =
        (Ui::start(site), Path::new(env!("CARGO_MANIFEST_DIR")).join("e2e/ui").join(script));
    let mut node = Command::new("node");
    let status = node.arg(script).arg(&ui.url).args(arguments).current_dir(site.path()).status();
    assert!(status.expect("Node is installed").success());
}

fn run_saved(site: &Sandbox, file: &str) -> Ran {
    site.command(&["run", file]).env("KETTLE_HOME", site.path()).spawn().unwrap().into()
}

#[test]
fn the_founding_case_is_drawn_and_run() {
    let (source, mut postgres) = fresh_postgres("ui");
    let rows = "CREATE TABLE result (id int, user_number text, user_name text, score real);
        INSERT INTO result VALUES (1, '1001', '张三', 91.5), (2, '1002', '<b>Ann O''Hara</b>', 78), (3, '0007', NULL, NULL)";
    postgres.run_script(rows).unwrap();
    let (target, mut db) = fresh("ui");
    let stale = "INSERT INTO demo_user VALUES ('9', 'stale')";
    db.run_script("CREATE TABLE demo_user (user_id nvarchar(20), user_name nvarchar(50))").unwrap();
    db.run_script(stale).unwrap();

    let site = Sandbox::new(built("mig"));
    browse(&site, "founding.js", &[&source, &target]);
    let (query, expected) = (
        "SELECT * FROM demo_user ORDER BY user_id",
        ["0007|", "1001|张三", "1002|<b>Ann O'Hara</b>"],
    );
    assert_eq!(shown(&mut *db, query), expected);
    db.run_script(stale).unwrap();
    run_saved(&site, "users.ktr").exits(0);
    assert_eq!(shown(&mut *db, query), expected);
}

#[test]
fn products_are_imported_looked_into_and_rolled_back() {
    let site = Sandbox::new(built("mig"));
    let products =
        include_str!("../../docs/examples/products/files/migrate_json_example/products.json");
    site.write("product.yml", products_migration().unwrap());
    site.write(PRODUCTS_JSON, products.replace("412000100048", "<i>none</i>"));
    browse(&site, "products.js", &[]);
    site.run("status --json").exits(0).says(r#""total":5,"imported":0"#);
}

#[test]
fn failed_rows_conditions_and_jobs_are_drawn_and_run() {
    let site = Sandbox::new(built("mig"));
    site.write("ages.csv", "name;age\nAnn;31\nBo;x\nCy;7\n");
    browse(&site, "flows.js", &[]);
    run_saved(&site, "nightly.kjb").exits(0);
}

#[test]
fn every_step_and_entry_has_a_form() {
    browse(&Sandbox::new(built("mig")), "forms.js", &[]);
}
