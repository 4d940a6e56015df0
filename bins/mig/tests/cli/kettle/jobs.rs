//! The job entries that no recorded case has.

use std::io::{BufRead, BufReader, Write};

use crate::Site;

#[test]
fn files_are_zipped_and_deleted() {
    let site = Site::new();
    site.write("in/a.csv", "a").write("in/b.txt", "b").write("in/deep/c.csv", "c");
    site.job(
        r"z: ZIP_FILE sourcedirectory=in wildcard=.*\.csv zipfilename=made/a.zip createparentfolder include_subfolders
d: DELETE_FILES fields{field{name=in filemask=.*\.csv}}
w: DELAY maximumTimeout=0
m: MSGBOX_INFO bodymessage=over
start > z > d > w > m",
    )
    .exits(0);
    let zip = std::fs::read(site.path().join("made/a.zip")).unwrap().escape_ascii().to_string();
    assert!(zip.contains("a.csv") && zip.contains("c.csv") && !zip.contains("b.txt"));
    assert_eq!(
        ["a.csv", "b.txt", "deep/c.csv"].map(|name| site.path().join("in").join(name).exists()),
        [false, true, true]
    );
}

#[test]
fn result_files_reach_the_next_entry() {
    let site = Site::new();
    site.write("a.txt", "a");
    site.ktr("give", "a: rows f a.txt\ns: FilesToResult filename_field=f\na > s");
    site.ktr("take", "a: FilesFromResult\ns: TextFileOutput file{name=out} fields{field{name=filename type=String}}\na > s");
    site.job("a: TRANS filename=give.ktr\nb: TRANS filename=take.ktr\nstart > a > b").exits(0);
    assert_eq!(site.read("out").trim(), "a.txt");
}

#[test]
fn a_script_decides_the_way() {
    let site = Site::new();
    site.ktr("rows", "a: rows n 1 2\ns: RowsToResult\na > s");
    site.job(
        "a: TRANS filename=rows.ktr
e: EVAL script=`parent_job.setVariable('N', previous_result.getRows().size()); false`
l: WRITE_TO_LOG loglevel=Basic logmessage='there are ${N}'
start > a > e !> l",
    )
    .exits(0)
    .says("there are 2");
}

#[cfg(unix)]
#[test]
fn a_command_gets_its_arguments_as_text() {
    let site = Site::new();
    site.job(
        r#"s: SHELL insertScript script=`printf %s "$1" > out; exit 3` argument0='a; touch b'
start > s"#,
    )
    .exits(1);
    assert_eq!(site.read("out"), "a; touch b");
    assert!(!site.path().join("b").exists());
}

#[test]
fn mail_reaches_its_server() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let (mut heard, mut is_data) = (String::new(), false);
        stream.write_all(b"220 ready\r\n").unwrap();
        for line in BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok) {
            is_data &= line != ".";
            if !is_data {
                is_data = line == "DATA";
                stream.write_all(if is_data { b"354 on\r\n" } else { b"250 ok\r\n" }).unwrap();
            }
            heard += &(line + "\n");
        }
        heard
    });
    let mail = format!(
        "m: MAIL server=127.0.0.1 port={port} destination='a@example.org b@example.org' replyto=c@example.org subject=Done comment=Loaded"
    );
    Site::new().job(&format!("{mail}\nstart > m")).exits(0);
    let heard = server.join().unwrap();
    assert!(
        ["RCPT TO:<b@example.org>", "Subject: Done", "Loaded"].iter().all(|it| heard.contains(it)),
        "{heard}"
    );
}

#[test]
fn a_child_is_found_by_its_place_in_a_repository() {
    let site = Site::new();
    site.ktr(
        "repo/etl/child",
        "a: RowGenerator limit=1\ns: WriteToLog loglevel=log_level_basic logmessage=found\na > s",
    );
    let job = super::kjb(
        "t: TRANS specification_method=rep_name directory=/etl transname=child\nstart > t",
    );
    site.write("repo/jobs/main.kjb", &job).write("apart/main.kjb", &job);
    site.kettle("run repo/jobs/main.kjb").exits(0).says("found");
    site.kettle("run apart/main.kjb").exits(1).says("/etl/child");
    site.kettle("run apart/main.kjb --repo-root repo").exits(0).says("found");
    site.write(".kettle/repositories.xml", "<repositories><repository><id>KettleFileRepository</id><name>R</name><base_directory>repo</base_directory></repository></repositories>");
    site.kettle("run -rep=R -user=u -pass=p -dir=/jobs -job=main").exits(0).says("found");
    site.kettle("run -rep=other -job=main").exits(7).says("other");
}

#[test]
fn a_job_that_calls_itself_ends() {
    Site::new().job("j: JOB filename=main.kjb\nstart > j").exits(1).says("deep");
}
