//! Plugins in JavaScript, and documents between steps.

use mig_testkit::{Sandbox, built};

const ROWS: &str = "{plugin: embedded_data, data_rows: [{id: 1, v: a}, {id: 2, v: b}], ids: {id: {type: integer}}, constants: {c: 7}}";
const IMPORTS: &str = "import { callable, process, source, prepareRow, skipRow, stopPipeline, lookup, query, php, parseHtml } from 'mig';";

fn migration(id: &str, source: &str, process: &str) -> String {
    format!(
        "id: {id}\nsource: {source}\nprocess: {process}\ndestination: {{plugin: 'entity:{id}'}}"
    )
}

fn project(script: &str, source: &str, process: &str) -> Sandbox {
    let site = Sandbox::new(built("mig"));
    site.write("plugins/mine.js", format!("{IMPORTS}\n{script}"))
        .write("m.yml", migration("m", source, process));
    site.write("plugins/jquery.js", "window.$ = require(")
        .write("plugins/lib/twice.js", "export default (n) => n * 2;");
    site.write("mig.toml", "[connection]\nold = 'sqlite://old.sqlite'")
        .write("a.csv", "id,v\n1,a\n2,b\n");
    let old = rusqlite::Connection::open(site.path().join("old.sqlite")).unwrap();
    old.execute_batch("CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (9007199254740993, 'a'), (2, 'x''y')").unwrap();
    site
}

#[test]
fn a_process_plugin_gets_its_value_row_options_and_services() {
    for (plugin, expected) in [
        (
            "(v, row, options) => [v, row.get('constants/c'), row.get('@first'), options.n, row.property]",
            r#""out":["a",7,1,3,"out"]"#,
        ),
        ("(v) => v === 'a' ? skipRow('no a') : v", r#""skipped":"out: no a""#),
        ("() => stopPipeline()", r#""destination":{"first":1}"#),
        ("(v, row, { n }) => twice(n)", r#""out":6"#),
        (
            "(v) => query('old', 'SELECT id FROM t WHERE v = ?', [v])[0].id",
            r#""out":9007199254740993"#,
        ),
        (
            r#"() => query('old', 'SELECT id FROM t WHERE v IN (:all)', { all: ["x'y", "' OR ''='"] })"#,
            r#""out":[{"id":2}]"#,
        ),
        ("() => php('unserialize', 'a:1:{i:0;i:5;}')", r#""out":[5]"#),
        (
            "() => { const d = parseHtml('<p><font>x</font><img src=a>'); d.select('//font')[0].unwrap(); \
          for (const i of d.select('.//img')) i.outerHTML = `<b>${i.getAttribute('src')}</b>`; return d.innerHTML }",
            r#""out":"<p>x<b>a</b></p>""#,
        ),
        ("() => { console.log('saw', { a: 1 }) }", r#""messages":["saw {\"a\":1}"]"#),
        ("(v) => v.no.such", "mine.js:3:"),
        ("() => lookup('n', 1)", "there is no migration `n`"),
        ("(v) => parseHtml(v)", "a DOM document cannot be saved"),
        ("() => { for (;;); }", "time limit"),
    ] {
        let script = format!("import twice from './lib/twice.js';\nprocess('mine', {plugin});");
        let site = project(&script, ROWS, "{first: id, out: {plugin: mine, source: v, n: 3}}");
        site.run("preview m --json --limit 1 --script-seconds 1")
            .says(expected)
            .never_says("warning");
    }
}

#[test]
fn callback_finds_a_sites_functions_beside_those_of_php() {
    let script = r"callable('Shop\\Text::join', (a, b) => `${a}-${b}`)";
    let steps = r"[{plugin: callback, callable: ['\Shop\Text', join], source: [v, id], unpack_source: true}, {plugin: callback, callable: ucfirst}]";
    project(script, ROWS, &format!("{{out: {steps}}}"))
        .run("preview m --json")
        .exits(0)
        .says(r#""out":"A-1""#);
}

#[test]
fn sources_and_hooks_add_change_and_skip_rows() {
    let prepare = "(row) => { row.set('extra/0', row.get('v') + row.get('constants/c')); return row.get('id') != 2 }";
    let ids = "ids: { id: { type: 'integer' } }";
    for (script, source) in [
        (
            format!(
                "source('mine', {{ {ids}, *rows() {{ yield {{ id: 1, v: 'a' }}; yield {{ id: 2 }} }}, prepareRow: {prepare} }})"
            ),
            None,
        ),
        (
            format!(
                "source('mine', {{ {ids}, query: {{ connection: 'old', sql: 'SELECT * FROM t WHERE id > ?', parameters: [0] }}, prepareRow: {prepare} }})"
            ),
            None,
        ),
        (
            format!(
                "source('mine', {{ extends: 'csv', configure: () => ({{ path: 'a.csv', ids: ['id'] }}), prepareRow: {prepare} }})"
            ),
            None,
        ),
        (format!("prepareRow('*', () => {{}}); prepareRow('m', {prepare})"), Some(ROWS)),
    ] {
        let site = project(
            &script,
            source.unwrap_or("{plugin: mine, constants: {c: 7}}"),
            "{out: extra/0}",
        );
        site.run("preview m --json")
            .exits(0)
            .says(r#""extra":["a7"]"#)
            .says(r#""out":"a7""#)
            .never_says("warning");
        site.run("import m").exits(0).says("1 created, 0 updated, 0 failed, 1 ignored");
        site.run("verify m").exits(0);
    }
}

#[test]
fn a_source_that_throws_is_not_an_empty_one() {
    let script = "source('mine', { *rows() { yield { id: 1 };\nthrow new Error('lost') } })";
    let site = project(script, "{plugin: mine, ids: {id: {type: integer}}}", "{}");
    site.run("import m").exits(1).says("lost").says("mine.js:3");
}

#[test]
fn lookups_see_maps_and_make_stubs_that_run_scripts() {
    let script = "process('declared', { lookups: ['tag'], transform: (id) => lookup('tag', id + 6, { stub: true }) });\n\
        process('plain', (id, row) => row.isStub ? 'stub' : lookup('tag', id));\n\
        prepareRow('m', (row) => row.set('early', lookup('tag', 2)));";
    let links = "[{plugin: default_value, default_value: '<a href=\"/t/7,/t/99\">x</a>'}, {plugin: dom, method: import}, \
        {plugin: dom_migration_lookup, mode: attribute, xpath: //a, attribute_options: {name: href}, \
        search: '@/t/(\\d+)@', replace: '/tag/[mapped-id]', migrations: {tag: {}}}, {plugin: dom, method: export}]";
    let process = format!(
        "{{a: {{plugin: declared, source: id}}, b: {{plugin: plain, source: id}}, c: early, d: {links}}}"
    );
    let site = project(script, ROWS, &process);
    site.write("tag.yml", migration("tag", ROWS, "{name: {plugin: plain, source: v}}"));
    site.run("import --all").exits(0);
    site.run("preview m --json")
        .says(r#"{"a":"3","b":"1","c":"2","d":"<a href=\"/tag/3,/t/99\">x</a>"}"#);
    site.run("verify m").exits(0);
    site.run("verify tag").exits(1).says("2 extra");
}

#[test]
fn a_broken_script_stops_imports_but_not_rollbacks() {
    let site = project("", ROWS, "{}");
    site.run("import m").exits(0);
    for (script, expected) in [
        ("let = = 1", "mine.js:2"),
        ("import '../m.js'", "outside"),
        ("import 'os'", "cannot be imported"),
    ] {
        site.write("plugins/mine.js", format!("{IMPORTS}\n{script}"));
        site.run("import m").exits(2).says(expected);
    }
    site.run("rollback m").exits(0).says("Rolled back 2");
}

#[test]
fn the_manuals_scripts_run() {
    let (site, example) = (
        Sandbox::new(built("mig")),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/scripts"),
    );
    let preview = site.command(&["-C", example, "preview", "stories", "--json"]).spawn().unwrap();
    let ran = mig_testkit::Ran::from(preview).exits(0);
    ran.says(r#"{"title":"Tides (2019)","body":"<p>High <em>water</em></p>"}"#)
        .says(r#""skipped":"a draft""#);
}
