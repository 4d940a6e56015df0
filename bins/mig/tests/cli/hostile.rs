//! Damaged definitions, and input past the stated limits.

use std::io::Write;
use std::path::Path;

use fastrand::Rng;
use flate2::write::GzEncoder;
use mig_testkit::web::{Server, answer};
use wait4::Wait4;

use crate::Site;

/// What a refusal may take: the largest record, a copy of it while its buffer grows, and the program.
const MOST_MEGABYTES: u64 = 600;
const ODD_VALUES: [&str; 14] = [
    "",
    "-1",
    "0",
    "99999999999999999999",
    "2147483647",
    "1e999",
    "Y",
    "é",
    "${x",
    "[]",
    "{a: b}",
    "'@'",
    "null",
    "(",
];

/// Drops, repeats or moves some lines, or gives them another value.
fn mutate(text: &str, random: &mut Rng) -> String {
    let mut lines: Vec<_> = text.replace("><", ">\n<").lines().map(String::from).collect();
    for _ in 0..random.usize(1..5) {
        let (at, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
        let (line, odd) = (&lines[at], ODD_VALUES[random.usize(..ODD_VALUES.len())]);
        let in_xml = line.find('>').zip(line.rfind("</")).filter(|(start, end)| start < end);
        let in_yaml = line.rfind(": ").map(|start| (start + 1, line.len()));
        match (random.u8(..8), in_xml.or(in_yaml)) {
            (0, _) => lines.swap(at, other),
            (1, Some(_)) => lines[at].clear(),
            (2, Some(_)) => lines.insert(other, line.clone()),
            (_, Some((start, end))) => lines[at].replace_range(start + 1..end, odd),
            (_, None) => {}
        }
    }
    lines.join("\n")
}

/// `mig check` must have something to say about every mutant. `FUZZ_ROUNDS` asks for more of them.
fn check_mutants(originals: &[(String, String)]) {
    assert!(originals.len() > 40, "the originals were not found");
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let (site, mut random) = (Site::new(), Rng::with_seed(seed));
        for (number, (ending, text)) in originals.iter().cycle().take(400).enumerate() {
            let id = if ending == "yml" { format!("id: m{number}\n") } else { String::new() };
            site.write(&format!("m{number}.{ending}"), id + &mutate(text, &mut random));
        }
        println!("seed {seed}");
        site.run("check").never_says("panicked").exits(2).says("can run");
    }
}

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn no_damaged_kettle_file_panics() {
    let files = walkdir::WalkDir::new(repository().join("tests/kettle")).sort_by_file_name();
    let read = |entry: walkdir::DirEntry| {
        let ending = entry.path().extension()?.to_str().filter(|it| ["ktr", "kjb"].contains(it))?;
        Some((ending.into(), std::fs::read_to_string(entry.path()).ok()?))
    };
    check_mutants(&Vec::from_iter(files.into_iter().flatten().filter_map(read)));
}

#[test]
fn no_damaged_migration_panics() {
    let reference = std::fs::read_to_string(repository().join("docs/plugins.md")).unwrap();
    let complete = |rest: &str| {
        let mut text = rest.split("```").next().unwrap().to_owned();
        for usual in
            ["source: {plugin: csv, path: a.csv, ids: [id]}", "destination: {plugin: 'null'}"]
        {
            if !text.lines().any(|line| line.starts_with(&usual[..7])) {
                text = format!("{text}{usual}\n");
            }
        }
        ("yml".into(), text.replace(", ", ",\n      "))
    };
    check_mutants(&Vec::from_iter(reference.split("```yaml\n").skip(1).map(complete)));
}

/// A few megabytes that unpack to `start` and then two gigabytes of one letter.
fn bomb(start: &str) -> Vec<u8> {
    let pack = |bytes: &[u8]| {
        let mut packer = GzEncoder::new(Vec::new(), Default::default());
        packer.write_all(bytes).and_then(|()| packer.finish()).unwrap()
    };
    [pack(start.as_bytes()), pack(&vec![b'a'; 1 << 20]).repeat(2048)].concat()
}

#[track_caller]
fn is_refused_in_bounded_memory(site: &Site, arguments: &str, reason: &str) {
    let mut child = site.spawn(arguments);
    let said = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
    let ended = child.wait4().unwrap();
    assert!(matches!(ended.status.code(), Some(1 | 2)) && said.contains(reason), "{said:.2000}");
    assert!(ended.rusage.maxrss < MOST_MEGABYTES << 20, "{} bytes", ended.rusage.maxrss);
}

#[test]
fn data_past_a_limit_is_refused_in_bounded_memory() {
    let doubling = |n: u32| format!("<!ENTITY e{} '{}'>", n + 1, format!("&e{n};").repeat(10));
    let entities: String = (0..10).map(doubling).collect();
    let laughs = format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{entities}]><a><b><id>&e10;</id></b></a>");
    for (parser, selector, data, reason) in [
        ("json", "a", bomb(r#"{"a": [{"id": ""#), "128 MiB"),
        ("xml", "/a/b", bomb("<a><b><id>"), "128 MiB"),
        ("json", "a", format!(r#"{{"a": [{{"id": {}"#, "[".repeat(100_000)).into(), "256"),
        ("xml", "/a/b", "<a>".repeat(100_000).into(), "256"),
        ("xml", "/a/b", laughs.into(), "entit"),
    ] {
        let site = Site::new();
        site.write("data", data).write(
            "m.yml",
            format!(
                "id: m\ndestination: {{plugin: 'entity:node'}}\nprocess: {{title: id}}\nsource: {{plugin: url, urls: [data], \
                 data_parser_plugin: {parser}, item_selector: {selector}, fields: [{{name: id, selector: id}}], ids: {{id: {{type: string}}}}}}"
            ),
        );
        is_refused_in_bounded_memory(&site, "import m", reason);
    }
    let site = Site::new();
    site.csv("m", "", "").write("m.csv", bomb("id,title\n1,\""));
    is_refused_in_bounded_memory(&site, "import m", "128 MiB");
}

#[test]
fn a_kettle_file_reads_no_xml_text_past_the_limit() {
    let site = Site::new();
    site.write("a.xml", format!("<a>{}", "a".repeat(129 << 20)));
    site.write(
        "m.ktr",
        mig_testkit::kettle::ktr("s: XMLInputStream filename=a.xml\nd: Dummy\ns > d"),
    );
    is_refused_in_bounded_memory(&site, "run m.ktr", "128 MiB");
}

#[test]
fn an_answer_of_a_site_past_the_limit_is_refused_in_bounded_memory() {
    let (site, server) = (Site::new(), Server::new(|_| answer(200, "", &" ".repeat(129 << 20))));
    let url = server.url.replace("//", "//ann:hunter2@");
    site.csv("m", "id,title\n1,a\n", "");
    is_refused_in_bounded_memory(&site, &format!("--site {url} import m"), "128 MiB");
}

#[test]
fn a_definition_past_a_limit_is_refused_in_bounded_memory() {
    let level = |n: u32| format!("k{0}: &k{0} [{1}]\n", n + 1, format!("*k{n}, ").repeat(10));
    let start = "id: m\nsource: {plugin: csv}\nk0: &k0";
    for (name, text, reason) in [
        ("m.yml", format!("{start} ha\n{}", String::from_iter((0..12).map(level))), "aliases add"),
        ("m.yml", format!("{start} {}{}", "[\n ".repeat(200), "]".repeat(200)), "nested"),
        ("m.ktr", format!("<transformation>{}", "<a>\n".repeat(100_000)), "nested"),
    ] {
        let site = Site::new();
        site.write(name, text);
        is_refused_in_bounded_memory(&site, "check", reason);
    }
}
