use mig_core::Fetched;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

fn xml(text: &str) -> XmlReader {
    XmlReader::new(Fetched::local("f", std::io::Cursor::new(text.to_owned()))).unwrap()
}

fn reader(items: &str, field: &str, large_unit: usize) -> ItemReader {
    let fields = vec![XPath::parse(field).unwrap()];
    ItemReader {
        large_unit,
        ..ItemReader::new(XPath::parse(items).unwrap(), fields, BTreeMap::new())
    }
}

/// The rows that were given, and how the reading ended.
fn stream(reader: &ItemReader, text: &str) -> (Vec<Value>, Result<()>) {
    let mut rows = Vec::new();
    let ending = reader.read(xml(text), |row| {
        rows.push(row[0].take());
        Ok(())
    });
    (rows, ending)
}

#[test]
fn ordinary_paths_give_rows_before_the_document_ends() {
    let cut = "<r k='k'><t>t</t><g><n>n</n><i><v>1</v></i><i><v>2</v></i>";
    for (items, field, rows) in [
        ("/r/g/i", "v", r#"["1","2"]"#),
        ("//i[v > 1]", "ancestor::r/@k", r#"["k"]"#),
        ("/r[@k]/g/i", "concat(../n, /r/t, v)", r#"["nt1"]"#),
    ] {
        let (given, ending) = stream(&reader(items, field, 0), cut);
        assert_eq!(Value::List(given).to_string(), rows, "{items}");
        assert!(ending.unwrap_err().message().contains("cut short"));
    }
}

#[test]
fn a_late_neighbour_is_read_in_a_small_file_and_refused_in_a_large_one() {
    let text = "<r><i/><i/><t>t</t></r>";
    assert_eq!(stream(&reader("/r/i", "../t", LARGE_UNIT), text).0, ["t".into(), "t".into()]);
    let error = stream(&reader("/r/i", "../t", 0), text).1.unwrap_err();
    assert!(error.message().contains("`<t>` comes after"), "{error}");
}

#[test]
fn each_long_list_reads_its_own_neighbour_once() {
    const ITEMS: usize = 30_000;
    let group = |name| format!("<g>{}<t>{name}</t></g>", "<i/>".repeat(ITEMS));
    let text = format!("<r>{}{}</r>", group("a"), group("b"));
    let (rows, _) = stream(&reader("/r/g/i", "concat(../t, count(/r/g))", LARGE_UNIT), &text);
    assert!(rows == [vec![Value::from("a2"); ITEMS], vec![Value::from("b2"); ITEMS]].concat());
}

#[test]
fn an_element_of_elements_is_a_map() {
    let text = "<r k='1'> <a>x <b>y</b></a> <c/><c>z</c></r>";
    let (rows, _) = stream(&reader("/r", ".", LARGE_UNIT), text);
    assert_eq!(rows[0].to_string(), r#"{"@attributes":{"k":"1"},"a":"x y","c":["","z"]}"#);
}

fn any_document() -> impl Strategy<Value = String> {
    let element = "[0-9]?".prop_recursive(4, 40, 5, |inner| {
        let child = (select(&["g", "g", "i", "i", "t"][..]), 0..3u8, inner);
        let child = child.prop_map(|(name, k, inner)| format!("<{name} k='{k}'>{inner}</{name}>"));
        prop::collection::vec(child, 0..5).prop_map(|children| children.concat())
    });
    element.prop_map(|inner| format!("<r k='r'>{inner}</r>"))
}

fn any_field() -> impl Strategy<Value = String> {
    let steps = [
        "..",
        "..",
        "..",
        ".",
        "g",
        "i",
        "t",
        "t",
        "*",
        "@k",
        "text()",
        "t[1]",
        ".//t",
        "ancestor::g",
        "ancestor::*[1]",
        "preceding-sibling::i",
        "following::t",
        "parent::*[t]",
        "g[@k = ../@k]",
    ];
    let path = (
        select(&["", "", "", "/r/", "//"][..]),
        prop::collection::vec(select(steps.to_vec()), 1..4),
    );
    let path = path.prop_map(|(start, steps)| format!("{start}{}", steps.join("/")));
    (path.clone(), path, 0..7).prop_map(|(a, b, form)| match form {
        0 => format!("({a} | {b})/t"),
        1 => format!("count({a})"),
        2 => format!("({a})[last()]"),
        3 => format!("string({a})"),
        _ => a,
    })
}

const ITEM_PATHS: &[&str] = &[
    "/r/i",
    "/r/g/i",
    "/r/g/i",
    "//i",
    "/r//g/i",
    "/r/*/i",
    "/r/g[t]/i",
    "/r/g[@k=1]/i[t]",
    "/r/g/i[2]",
    "/r/g[last()]/i",
    "//i[1]",
    "/r/i[../t]",
    "//g//i",
    "/r/i | /r/t",
    "/r/i/@k",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

    #[test]
    fn streaming_gives_what_the_whole_tree_gives(
        text in any_document(),
        items in select(ITEM_PATHS),
        field in any_field(),
        large_unit in select(&[0, LARGE_UNIT][..]),
    ) {
        let reader = reader(items, &field, large_unit);
        let tree = xml(&text).read_all().unwrap();
        let field = XPath::parse(&field).unwrap();
        let value = |item| field_value(field.evaluate(item, |_| None).unwrap());
        let items = reader.items.select(&tree.root(), |_| None).unwrap();
        match stream(&reader, &text) {
            (rows, Ok(())) => prop_assert_eq!(rows, Vec::from_iter(items.iter().map(value))),
            (_, Err(error)) => prop_assert!(large_unit == 0 && error.message().contains("comes after")),
        }
    }
}
