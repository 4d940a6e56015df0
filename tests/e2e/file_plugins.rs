//! `download`, `file_copy` and `file_blob`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use mig_testkit::{Ran, Sandbox, built};

use crate::interrupt::{eventually, kill_at_insert, sql};

/// A project whose rows each go through `step` with their two columns.
fn project(step: &str, rows: &[(&str, &str)]) -> Sandbox {
    let site = Sandbox::new(built("mig"));
    let lines = rows.iter().zip(1..).map(|((a, b), id)| format!("{id},{a},{b}\n"));
    site.write("rows.csv", lines.fold("id,a,b\n".to_owned(), |all, line| all + &line));
    let yaml = format!(
        "id: files\nsource: {{plugin: csv, path: rows.csv, ids: [id]}}\n\
         process: {{id: id, uri: {{source: [a, b], {step}}}}}\n\
         destination: {{plugin: table, table_name: saved, id_fields: {{id: {{type: integer}}}}}}"
    );
    site.write("files.yml", yaml).write("in/a.txt", "A").write("in/b.txt", "B");
    sql(
        &site,
        "CREATE TABLE saved (id INTEGER PRIMARY KEY, uri TEXT CHECK (uri NOT LIKE '%refused%'))",
    );
    site
}

/// Everything in a folder, hidden or not, as `name=content`.
fn listing(folder: &Path) -> String {
    let show = |entry: fs::DirEntry| {
        let content = fs::read_to_string(entry.path()).unwrap_or_default();
        format!("{}={content}", entry.file_name().display())
    };
    let mut all: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(show).collect();
    all.sort();
    all.join(" ")
}

#[derive(Default)]
struct Traffic {
    paths: Mutex<Vec<String>>,
    open: AtomicUsize,
    most_open: AtomicUsize,
}

/// Serves each path as its own content. The first answer for `/cut` is cut short.
fn serve(delay: Duration) -> (String, Arc<Traffic>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, traffic) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Traffic>::default());
    let shared = traffic.clone();
    let answer = move |mut stream: std::net::TcpStream, traffic: Arc<Traffic>| {
        let head: Vec<_> = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|it| !it.is_empty())
            .collect();
        let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
        let is_cut = path == "/cut" && !traffic.paths.lock().unwrap().contains(&path.into());
        traffic.paths.lock().unwrap().push(path.into());
        traffic.most_open.fetch_max(traffic.open.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(if path == "/stuck" { Duration::from_secs(50) } else { delay });
        traffic.open.fetch_sub(1, SeqCst);
        let (status, length) =
            (if path == "/gone" { 404 } else { 200 }, path.len() + usize::from(is_cut));
        let _ = write!(
            stream,
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{path}"
        );
    };
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let traffic = shared.clone();
            thread::spawn(move || answer(stream, traffic));
        }
    });
    (url, traffic)
}

#[test]
fn each_rule_for_a_taken_name_holds_however_often_rows_are_processed() {
    for (rule, expected) in [
        ("replace", "t.txt=B"),
        ("use existing", "t.txt=A"),
        ("rename", "t.txt=A t_0.txt=A t_1.txt=B"),
    ] {
        let rows = [
            ("in/a.txt", "public://t.txt"),
            ("in/a.txt", "public://x/refused"),
            ("in/b.txt", "public://t.txt"),
        ];
        let site = project(&format!("plugin: file_copy, file_exists: {rule}"), &rows);
        site.write("files/t.txt", "A");
        site.run("preview files").exits(0);
        assert_eq!(listing(&site.path().join("files")), "t.txt=A");
        for command in ["import files", "import files --update"] {
            site.run(command).exits(1).says("1 failed");
            assert_eq!(listing(&site.path().join("files")), format!("{expected} x="), "{rule}");
            assert_eq!(listing(&site.path().join("files/x")), "refused=A");
        }
    }
}

#[test]
fn only_an_imported_row_loses_its_original() {
    let site = project(
        "plugin: file_copy, move: true",
        &[("in/a.txt", "public://refused"), ("in/b.txt", "public://new/")],
    );
    site.run("import files").exits(1);
    assert_eq!(listing(&site.path().join("in")), "a.txt=A");
    assert_eq!(listing(&site.path().join("files/new")), "b.txt=B");
}

#[test]
fn nothing_is_written_outside_the_streams() {
    let outside = Sandbox::new("unused");
    let absolute = outside.path().join("x").display().to_string();
    let mut names = vec![
        "public://../x",
        "public://a/../../x",
        "files/../x",
        "x",
        &absolute,
        "nowhere://x",
        "public://",
    ];
    if cfg!(unix) {
        names.extend(["public://link/x", "public://dangling"]);
    }
    let site =
        project("plugin: file_blob", &Vec::from_iter(names.iter().map(|name| (*name, "data"))));
    site.write("files/keep", "");
    #[cfg(unix)]
    for (target, name) in [(outside.path(), "files/link"), (Path::new(&absolute), "files/dangling")]
    {
        std::os::unix::fs::symlink(target, site.path().join(name)).unwrap();
    }
    site.run("import files")
        .exits(1)
        .says(&format!("0 created, 0 updated, {} failed", names.len()));
    assert_eq!(listing(outside.path()), "");
    assert!(!site.path().join("x").exists());
}

#[test]
fn other_spellings_of_a_stream_are_written_to() {
    let site =
        project("plugin: file_blob", &[("sites/default/files/a", "1"), ("private://b", "2")]);
    site.run("import files --stream private=secret").exits(0);
    assert_eq!(
        [listing(&site.path().join("files")), listing(&site.path().join("secret"))],
        ["a=1", "b=2"]
    );
}

#[test]
fn downloads_overlap_are_retried_and_happen_once() {
    let (url, traffic) = serve(Duration::from_millis(200));
    let names = ["a", "b", "cut", "gone", "refused", "c"];
    let rows = names.map(|name| (format!("{url}/{name}"), format!("public://{name}")));
    let site = project("plugin: download", &rows.each_ref().map(|(a, b)| (&**a, &**b)));
    site.run("preview files").exits(0);
    site.run("import files").exits(1).says("4 created, 0 updated, 2 failed").says("404");
    assert_eq!(listing(&site.path().join("files")), "a=/a b=/b c=/c cut=/cut refused=/refused");
    assert_eq!(traffic.paths.lock().unwrap().len(), names.len() + 1);
    assert!(traffic.most_open.load(SeqCst) > 1);
}

#[test]
fn a_stuck_download_holds_up_neither_earlier_rows_nor_a_stop() {
    let (url, _) = serve(Duration::ZERO);
    let site = project(
        "plugin: download",
        &[(&format!("{url}/a"), "public://a"), (&format!("{url}/stuck"), "public://b")],
    );
    let (import, started) = (site.spawn("import files"), Instant::now());
    eventually(|| site.run("status --json").stdout.contains(r#""imported":1"#));
    site.run("stop files").exits(0);
    Ran::from(import).exits(1).says("1 created");
    assert!(started.elapsed() < Duration::from_secs(40));
}

#[test]
fn a_killed_import_leaves_no_second_copy_and_loses_no_original() {
    let site = project(
        "plugin: file_copy, move: true, file_exists: rename",
        &[("in/a.txt", "public://t"), ("in/b.txt", "public://t")],
    );
    kill_at_insert(&site, "saved", "import files", || site.path().join("files/t_0").exists());
    assert_eq!(listing(&site.path().join("in")), "a.txt=A b.txt=B");
    site.run("import files").exits(0).says("2 created");
    assert_eq!(
        [listing(&site.path().join("files")), listing(&site.path().join("in"))],
        ["t=A t_0=B", ""]
    );
}
