//! `--site`, on a stand-in for Drupal.

mod stand_in;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, mpsc};

use mig_testkit::web::answer;
use serde_json::json;

use self::stand_in::StandIn;
use crate::{Site, THREE};

const ARTICLE: &str = "node--article";
const TAG: &str = "taxonomy_term--tags";
const ARTICLES: &str = "destination: {default_bundle: article}";
const FILES: &str = "process: {uri: title}\ndestination: {plugin: 'entity:file'}";

fn start() -> (Site, StandIn) {
    let (project, drupal) = (Site::new(), StandIn::new());
    project.write(
        "mig.toml",
        format!("site = '{}'", drupal.server.url.replace("//", "//ann:hunter2@")),
    );
    (project, drupal)
}

fn is_creation(request: &str) -> bool {
    request.starts_with("POST") && !request.ends_with(r#"{"data":{}}"#)
}

/// Kills an import once the site has done its `nth` creation, which it never hears of.
fn kill_import(project: &Site, drupal: &StandIn, id: &str, nth: usize) {
    let ((reached, is_reached), (dead, is_dead)) = (mpsc::channel(), mpsc::channel::<()>());
    let (count, is_dead) = (AtomicUsize::new(1), Mutex::new(is_dead));
    drupal.meddle(move |request, sent| {
        if is_creation(request) && count.fetch_add(1, SeqCst) == nth {
            reached.send(()).unwrap();
            let _ = is_dead.lock().unwrap().recv();
        }
        sent
    });
    let mut child = project.spawn(&format!("import {id} --site-jobs 1"));
    is_reached.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    drop(dead);
}

#[test]
fn rows_are_created_updated_and_rolled_back() {
    let (project, drupal) = start();
    let process =
        "process: {created: at, field_when: when, body/value: text, body/extra: text, nope: text}";
    let write = |rows: &str| {
        project.csv(
            "a",
            &format!("id,title,at,when,text\n{rows}"),
            &format!("{process}\n{ARTICLES}"),
        )
    };
    write("1,a,86400,2020-01-02T03:04:05,x\n2,,,,\n3,c,,,\n");
    let ran = project
        .run("import a")
        .exits(1)
        .says("(2 created, 0 updated, 1 failed")
        .says("no field `nope`");
    ran.says("line 3").says("title: This value should not be null.");
    let first = &drupal.all(ARTICLE)[0]["attributes"];
    assert_eq!(
        [&first["created"], &first["field_when"], &first["body"], &first["nope"]].map(Clone::clone),
        [
            json!("1970-01-02T00:00:00+00:00"),
            json!("2020-01-02T03:04:05+00:00"),
            json!({"value": "x"}),
            json!(null)
        ]
    );
    assert_eq!(
        project.rows("SELECT destid1 FROM migrate_map_a WHERE sourceid1 = '1'"),
        first["drupal_internal__nid"].to_string()
    );
    write("1,A,,,\n2,b,,,\n");
    project
        .run("import a --update --sync")
        .exits(0)
        .says("(1 created, 1 updated")
        .says("Rolled back 1");
    let updated = &drupal.all(ARTICLE)[0]["attributes"];
    assert_eq!(
        (drupal.labels(ARTICLE), &updated["body"], &updated["created"]),
        ("A b".into(), &json!(null), &first["created"])
    );
    project.run("rollback a").exits(0);
    assert_eq!(
        (drupal.labels(ARTICLE), project.rows("SELECT * FROM mig_site_entity")),
        ("".into(), "".into())
    );
}

#[test]
fn requests_overlap_while_the_database_is_free() {
    let (project, drupal) = start();
    let (all_three, path) = (Barrier::new(3), project.path().join("mig.sqlite"));
    drupal.meddle(move |request, sent| {
        if is_creation(request) {
            all_three.wait();
        }
        // As Drupal would, were the maps in its own database.
        let locked =
            rusqlite::Connection::open(&path).unwrap().execute_batch("BEGIN IMMEDIATE; COMMIT");
        if locked.is_ok() { sent } else { answer(501, "", "") }
    });
    project.csv("a", THREE, ARTICLES).run("import a").exits(0);
    project.run("rollback a").exits(0).says("Rolled back 3");
}

#[test]
fn lookups_wait_for_earlier_rows_and_stub_later_ones() {
    let (project, drupal) = start();
    let parent =
        "process: {name: title, parent: {plugin: migration_lookup, migration: t, source: parent}}";
    project.csv(
        "t",
        "id,title,parent\n1,a,3\n2,b,1\n3,c,\n",
        &format!("{parent}\ndestination: {{plugin: 'entity:taxonomy_term'}}"),
    );
    project.run("import t").exits(0).says("(2 created, 1 updated");
    let terms = drupal.all(TAG);
    let parent = |at: usize| &terms[at]["relationships"]["parent"]["data"][0]["id"];
    assert_eq!(
        (drupal.labels(TAG), parent(0), parent(1)),
        ("a b c".into(), &terms[2]["id"], &terms[0]["id"])
    );
    let generate =
        "process: {field_tags: {plugin: entity_generate, source: title, ignore_case: true}}";
    project
        .csv("a", "id,title\n1,B\n2,d\n3,D\n", &format!("{generate}\n{ARTICLES}"))
        .run("import a")
        .exits(0);
    assert_eq!(drupal.labels(TAG), "a b c d");
    assert_eq!(
        drupal.all(ARTICLE)[0]["relationships"]["field_tags"]["data"],
        json!([{"type": TAG, "id": terms[1]["id"]}])
    );
}

#[test]
fn a_lost_answer_adds_nothing_twice() {
    for lost in [String::new(), answer(504, "", ""), answer(500, "", "")] {
        let ((project, drupal), count) = (start(), AtomicUsize::new(0));
        drupal.meddle(move |request, sent| {
            if is_creation(request) && count.fetch_add(1, SeqCst) == 1 {
                lost.clone()
            } else {
                sent
            }
        });
        project.csv("a", THREE, ARTICLES).run("import a").exits(0).says("(3 created");
        assert_eq!(drupal.labels(ARTICLE), "a b c");
    }
}

#[test]
fn after_a_crash_an_import_adds_nothing_twice_and_a_rollback_leaves_nothing() {
    let (project, drupal) = start();
    kill_import(project.csv("a", THREE, ARTICLES), &drupal, "a", 2);
    project.run("rollback a").exits(0);
    assert_eq!(drupal.labels(ARTICLE), "");
    kill_import(&project, &drupal, "a", 2);
    project.run("import a").exits(0).says("(3 created");
    assert_eq!(drupal.labels(ARTICLE), "a b c");
    project.run("rollback a").exits(0);
    assert_eq!(drupal.labels(ARTICLE), "");
}

#[test]
fn files_are_uploaded_once() {
    let (project, drupal) = start();
    project.write("files/a.txt", "one").write("files/b.txt", "two").write("files/c.exe", "");
    project.csv("f", "id,title\n1,public://a.txt\n2,public://b.txt\n3,public://c.exe\n", FILES);
    kill_import(&project, &drupal, "f", 2);
    project
        .run("import f")
        .exits(1)
        .says("(2 created")
        .says("no public file field of the site takes `c.exe`")
        .says("six hours");
    project
        .write("files/b.txt", "owt")
        .run("import f --update")
        .exits(1)
        .says("1 updated")
        .says("has other content");
    let import = "process: {field_file: {plugin: file_import, source: file}}";
    project.write("d.txt", "four");
    project.csv("a", "id,title,file\n1,a,d.txt\n2,b,d.txt\n", &format!("{import}\n{ARTICLES}"));
    project.run("import a").exits(0);
    project.run("import a --update").exits(0);
    assert_eq!(drupal.labels("file--file"), "a.txt b.txt d.txt");
    assert_eq!(
        drupal.all(ARTICLE)[1]["relationships"]["field_file"]["data"]["id"],
        drupal.all("file--file")[2]["id"]
    );
}

#[test]
fn only_ours_is_undone() {
    let (project, drupal) = start();
    let own =
        json!({"type": ARTICLE, "id": "own", "attributes": {"title": "own", "status": false}});
    drupal.state().save(None, &own);
    let update = "process: {nid: id, status: id}\ndestination: {default_bundle: article, overwrite_properties: [title]}";
    project
        .csv("a", "id,title\n1,new\n9,none\n", update)
        .run("import a")
        .exits(1)
        .says("1 updated")
        .says("has no node 9");
    project
        .csv("b", "id,title\nown,x\n", &format!("process: {{uuid: id}}\n{ARTICLES}"))
        .run("import b")
        .exits(1)
        .says("another entity has");
    project.csv("c", "id,title\n1,c\n", ARTICLES).run("import c").exits(0);
    // The site is restored from an older copy, and gives the id to something else.
    drupal.state().resources.last_mut().unwrap()["id"] = "other".into();
    project.run("rollback --all").exits(0);
    assert_eq!(
        (drupal.labels(ARTICLE), &drupal.all(ARTICLE)[1]["attributes"]["status"]),
        ("c new".into(), &json!(false))
    );
}

#[test]
fn under_a_workflow_only_the_state_is_sent() {
    let (project, drupal) = start();
    let pages =
        "process: {status: on, moderation_state: state}\ndestination: {default_bundle: page}";
    project
        .csv("a", "id,title,on,state\n1,a,1,\n2,b,0,\n3,c,1,review\n", pages)
        .run("import a")
        .exits(0);
    let states: Vec<_> = drupal
        .all("node--page")
        .iter()
        .map(|it| it["attributes"]["moderation_state"].clone())
        .collect();
    assert_eq!(states, [json!(null), json!(null), json!("review")]);
}

#[test]
fn entities_that_only_the_map_knows_are_found_even_without_filters() {
    for can_filter in [true, false] {
        let (project, drupal) = start();
        project.csv("a", THREE, ARTICLES).run("import a").exits(0);
        // As after an import by SQL, or by drush.
        project.sql("DELETE FROM mig_site_entity");
        drupal
            .state()
            .resources
            .iter_mut()
            .zip(0..)
            .for_each(|(it, at)| it["id"] = format!("old-{at}").into());
        drupal.state().refuses_filters = !can_filter;
        project.csv("a", "id,title\n1,A\n2,B\n3,C\n", ARTICLES).run("import a --update").exits(0);
        assert_eq!(drupal.labels(ARTICLE), "A B C");
        project.run("rollback a").exits(0);
        assert_eq!(drupal.labels(ARTICLE), "");
    }
}

#[test]
fn what_cannot_work_is_refused_before_the_first_row() {
    let (project, drupal) = start();
    let refused = |more: &str, flags: &str, cause: &str| {
        project
            .csv("a", THREE, more)
            .run(&format!("import a {flags}"))
            .exits(2)
            .says(cause)
            .never_says("hunter");
    };
    let with_ids = format!("process: {{nid: id, changed: id}}\n{ARTICLES}");
    refused(&with_ids, "", "--site-omit node.nid,node.changed");
    refused("destination: {plugin: 'entity_complete:node'}", "", "earlier revisions");
    refused("destination: {translations: true}", "", "cannot add a translation");
    refused("destination: {default_bundle: articel}", "", "did you mean `article`");
    refused("destination: {plugin: 'entity:media'}", "", "no entity type `media`");
    refused(
        ARTICLES,
        &format!("--site {}", drupal.server.url.replace("//", "//ann:hunter3@")),
        "401",
    );
    drupal.state().is_read_only = true;
    refused(ARTICLES, "", "allow all operations");
    assert!(!drupal.server.requests().iter().any(|request| is_creation(request)));
    drupal.state().is_read_only = false;
    project.csv("a", THREE, &with_ids).run("import a --site-omit node.nid,changed").exits(0);
    let other = StandIn::new();
    project
        .run(&format!("rollback a --site {}", other.server.url.replace("//", "//ann:hunter2@")))
        .exits(2)
        .says("was imported into");
}

#[test]
fn credentials_follow_no_redirect_to_another_origin() {
    let ((project, drupal), other) = (start(), StandIn::new());
    let location = format!("Location: {}/jsonapi\r\n", other.server.url);
    drupal.meddle(move |_, _| answer(301, &location, ""));
    project.csv("a", THREE, ARTICLES).run("import a").exits(2).says("redirects to");
    assert!(other.server.requests().is_empty());
}
