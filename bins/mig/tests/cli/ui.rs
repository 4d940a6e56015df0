//! The server of `mig ui`. Its page is tested in a browser, with the end-to-end tests.

use std::fs;
use std::time::Duration;

use mig_testkit::Ui;
use serde_json::{Value, json};

use crate::Site;

const PLAIN: &str = "<transformation><info><name>a</name></info></transformation>";

#[track_caller]
fn refuses(ui: &Ui, call: &str, body: Value, why: &str) {
    let refusal = ui.call(call, body).unwrap_err();
    assert!(refusal.contains(why), "{refusal}");
}

/// A file as the page would send it back.
fn opened(ui: &Ui, path: &str) -> Value {
    let mut draft = ui.call("kettle/open", json!({"path": path})).unwrap();
    draft["path"] = path.into();
    draft
}

fn ended(ui: &Ui, started: &Value) -> Value {
    let watch = || {
        std::thread::sleep(Duration::from_millis(20));
        ui.call("runs/watch", json!({"started": started})).unwrap()
    };
    std::iter::repeat_with(watch).find(|it| it["summary"]["state"] != "running").unwrap()
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn only_its_own_page_is_answered() {
    let site = Site::new();
    site.write("mig.toml", "");
    let ui = Ui::start(&site);
    let (host, token) = ui.address();
    assert!(host.starts_with("127.0.0.1:"));
    for (line, headers, status) in [
        (format!("GET /{token}/"), format!("Host: {host}"), 200),
        (
            format!("POST /{token}/api/project"),
            format!("Host: {host}\r\nOrigin: http://{host}"),
            200,
        ),
        ("GET /".into(), format!("Host: {host}"), 403),
        (format!("POST /{}/api/project", &token[1..]), format!("Host: {host}"), 403),
        (format!("GET /{token}/"), "Host: elsewhere.example".into(), 403),
        (format!("GET /{token}/"), "Host: localhost.elsewhere.example".into(), 403),
        (
            format!("POST /{token}/api/project"),
            format!("Host: {host}\r\nOrigin: http://elsewhere.example"),
            403,
        ),
        (format!("POST /{token}/api/project"), format!("Host: {host}\r\nOrigin: null"), 403),
        (format!("GET /{token}/api/project"), format!("Host: {host}"), 404),
        (format!("GET /{token}/mig.toml"), format!("Host: {host}"), 404),
        (format!("POST /{token}/api/kettle/open"), format!("Host: {host}"), 422),
    ] {
        assert_eq!(
            ui.send(&format!("{line} HTTP/1.1\r\n{headers}"), "").0,
            status,
            "{line} {headers}"
        );
    }
    site.run(&format!("ui --port {}", host.split_once(':').unwrap().1)).exits(2).says("--port");
}

#[test]
fn no_file_outside_the_folder_is_read_or_written() {
    let (site, other) = (Site::new(), Site::new());
    site.write("a.ktr", PLAIN);
    other.write("b.ktr", PLAIN).write("b.csv", "a\n1\n");
    let beside = format!("../{}", other.path().file_name().unwrap().display());
    let mut folders = vec![beside, other.path().display().to_string()];
    #[cfg(unix)]
    folders.extend(
        std::os::unix::fs::symlink(other.path(), site.path().join("link")).map(|()| "link".into()),
    );
    let ui = Ui::start(&site);
    let tree = opened(&ui, "a.ktr")["tree"].take();
    for folder in folders {
        refuses(&ui, "kettle/open", json!({"path": format!("{folder}/b.ktr")}), "outside");
        refuses(
            &ui,
            "kettle/save",
            json!({"path": format!("{folder}/new/c.ktr"), "tree": tree}),
            "outside",
        );
        let fields = json!({"path": "a.ktr", "tree": tree, "file": format!("{folder}/b.csv"), "options": ""});
        refuses(&ui, "kettle/file-fields", fields, "outside");
    }
    refuses(&ui, "kettle/save", json!({"path": "mig.toml", "tree": tree}), ".ktr or .kjb");
    assert_eq!(fs::read_dir(other.path()).unwrap().count(), 2);
}

#[test]
fn a_save_never_overwrites_a_change() {
    let site = Site::new();
    site.csv("a", "id,title\n", "").write("a.ktr", PLAIN);
    let ui = Ui::start(&site);
    let (mut draft, mut yaml) =
        (opened(&ui, "a.ktr"), ui.call("migrations/open", json!({"id": "a"})).unwrap());
    draft["version"] = ui.call("kettle/save", draft.clone()).unwrap()["version"].take();
    ui.call("kettle/save", draft.clone()).unwrap();
    site.csv("a", "id,title\n", "label: theirs").write("a.ktr", "theirs");
    refuses(&ui, "kettle/save", draft.clone(), "has changed on disk");
    draft["version"] = Value::Null;
    refuses(&ui, "kettle/save", draft, "exists already");
    yaml["id"] = "a".into();
    refuses(&ui, "migrations/save", yaml, "has changed on disk");
    assert_eq!(fs::read_to_string(site.path().join("a.ktr")).unwrap(), "theirs");
}

#[test]
fn passwords_stay_on_the_server() {
    let site = Site::new();
    site.csv("a", "id,title\n", "source:\r\n  password: hunter2\r\n");
    site.write("a.ktr", "<transformation><connection><password>hunter2</password><password/></connection></transformation>");
    let ui = Ui::start(&site);
    let (mut draft, yaml) =
        (opened(&ui, "a.ktr"), ui.call("migrations/open", json!({"id": "a"})).unwrap());
    assert!(!format!("{draft}{yaml}").contains("hunter"));
    draft["tree"]["children"][0]["children"][0]["children"][1]["text"] = "password".into();
    ui.call("kettle/save", draft).unwrap();
    let text = format!("{}label: A", yaml["text"].as_str().unwrap());
    ui.call("migrations/save", json!({"id": "a", "text": text, "version": yaml["version"]}))
        .unwrap();
    let saved = |name| fs::read_to_string(site.path().join(name)).unwrap();
    assert!(
        saved("a.ktr").contains(">hunter2<")
            && saved("a.ktr").contains(">Encrypted 2be98afc86aa7f2e4bb18bd63c99dbdde<")
    );
    assert!(saved("migrate_plus.migration.a.yml").ends_with("password: hunter2\r\nlabel: A"));
}

#[test]
fn messages_are_searched_and_ids_looked_up() {
    let site = Site::new();
    site.csv(
        "a",
        "id,title\nx,100%\ny,1000\nz,Oak\n",
        "process: {title: {plugin: log, source: title}}",
    );
    let ui = Ui::start(&site);
    let summary = ended(&ui, &ui.call("migrations/run", json!({})).unwrap())["summary"].take();
    assert_eq!((&summary["state"], &summary["rows"]), (&json!("done"), &json!(3)));
    for (query, sources) in [
        (json!({"limit": 2}), json!(["x", "y"])),
        (json!({"limit": 2, "after": 2}), json!(["z"])),
        (json!({"limit": 9, "search": "100%"}), json!(["x"])),
        (json!({"limit": 9, "search": "oAK"}), json!(["z"])),
        (json!({"limit": 9, "search": "z"}), json!(["z"])),
        (json!({"limit": 9, "search": "' OR ''='"}), json!([])),
        (json!({"limit": 9, "level": 2}), json!([])),
    ] {
        let found = ui.call("migrations/messages", json!({"id": "a", "query": query})).unwrap();
        assert_eq!(column(&found, "source"), sources, "{query}");
    }
    for (row, sources) in [("y", json!(["y"])), ("3", json!(["z"])), ("w", json!([]))] {
        assert_eq!(
            column(
                &ui.call("migrations/look-up", json!({"id": "a", "row": row})).unwrap(),
                "source"
            ),
            sources
        );
    }
    drop(ui);
    assert_eq!(Ui::start(&site).call("runs", json!({})).unwrap(), json!([summary]));
}

#[test]
fn unsaved_yaml_is_checked_and_traced() {
    let site = Site::new();
    site.csv("a", "id,title\n1,one\n2, two\n", "");
    let ui = Ui::start(&site);
    let draft = |steps: &str| json!({"id": "a", "row": "2", "text": format!("id: a\nmigration_group: a\nprocess:\n  title:\n{steps}")});
    let problems = ui.call("migrations/check", draft("    - plugin: calback")).unwrap();
    assert_eq!(problems[0]["place"]["line"], 5, "{problems}");
    let steps = "    - {plugin: callback, callable: trim, source: title}\n    - {plugin: callback, callable: strlen}";
    let rows = ui.call("migrations/trace", draft(steps)).unwrap();
    assert_eq!(column(&rows[0]["steps"], "value"), json!(["\" two\"", "\"two\"", "3"]));
    assert!(!site.path().join("mig.sqlite").exists());
}

#[test]
fn a_run_is_stopped() {
    let site = Site::new();
    site.write("a.ktr", "<transformation><step><name>a</name><type>RowGenerator</type><limit>999999999999</limit></step></transformation>");
    let ui = Ui::start(&site);
    let started = ui.call("kettle/run", opened(&ui, "a.ktr")).unwrap();
    refuses(&ui, "kettle/run", opened(&ui, "a.ktr"), "running already");
    ui.call("runs/stop", json!({"started": started})).unwrap();
    assert_eq!(ended(&ui, &started)["summary"]["state"], "stopped");
}
