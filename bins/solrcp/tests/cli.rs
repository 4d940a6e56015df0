//! What the `solrcp` program says when there is no Solr to copy from.

use mig_testkit::Sandbox;
use mig_testkit::web::{Server, answer};

#[test]
fn a_refused_login_writes_no_file_and_shows_no_password() {
    let server = Server::new(|_| answer(401, "", ""));
    let source = server.url.replace("://", "://ann:hunter2@") + "/solr/books";
    let folder = Sandbox::new(env!("CARGO_BIN_EXE_solrcp"));
    let ran = folder.run(&format!("{source} books.jsonl")).never_says("hunter2").says("401");
    assert_ne!(ran.code, Some(0));
    assert!(!folder.path().join("books.jsonl").exists());
}

#[test]
fn rejected_documents_are_never_written_over_the_dump() {
    let (server, folder) = (Server::of(Vec::new()), Sandbox::new(env!("CARGO_BIN_EXE_solrcp")));
    let command = format!("books.jsonl {}/solr/books --rejects ./books.jsonl", server.url);
    folder
        .write("books.jsonl", "{\"id\":\"1\"}\n")
        .run(&command)
        .exits(2)
        .says("a file of its own");
    assert!(server.requests().is_empty());
}

#[test]
fn an_answer_past_the_limit_is_refused() {
    let server = Server::new(|_| answer(200, "", &" ".repeat(129 << 20)));
    let folder = Sandbox::new(env!("CARGO_BIN_EXE_solrcp"));
    let ran = folder.run(&format!("{}/solr/books books.jsonl", server.url)).says("128 MiB");
    assert_ne!(ran.code, Some(0));
}
