//! What documents read as, and which are refused.

use std::io::Cursor;

use mig_core::{Fetched, Result};
use mig_xml::{DEEPEST, XmlReader};
use mig_xpath::XPath;

fn evaluate(xml: impl AsRef<[u8]>, path: &str) -> Result<String> {
    let input = Fetched::local("f", Cursor::new(xml.as_ref().to_vec()));
    let tree = XmlReader::new(input)?.read_all()?;
    Ok(XPath::parse(path)?.evaluate(&tree.top(), |_| Some("urn:a"))?.into_text())
}

#[test]
fn documents_give_their_text() {
    let entities = r#"<!DOCTYPE r SYSTEM "no.dtd" [<!-- <!ENTITY a "no"> -->
        <!ENTITY a '&b;&#33;'> <!ENTITY b "it's">]><r k="&a;">&a;</r>"#;
    let names = r#"<r xmlns="urn:a" xml:lang="zh-CN"><i xmlns="">1</i><p:i xmlns:p="urn:a" k="3">2</p:i></r>"#;
    let cases: [(&[u8], &str, &str); 8] = [
        (b"<r>a\r\n&lt;<![CDATA[&]]>&#x4e2d;<!--c-->b</r>", "text()[1]", "a\n<&中"),
        (b"<r k='a\r\nb&#10;'/>", "@k", "a b\n"),
        (b"\n<?xml version='1.0' encoding='GBK'?><r>\xb1\xb1</r>", ".", "北"),
        (b"<?xml version='1.0' encoding='utf-16'?><r>\xc3\xa9</r>", ".", "é"),
        (b"\xff\xfe<\0r\0>\0\xe9\0<\0/\0r\0>\0", ".", "é"),
        (entities.as_bytes(), "concat(@k, .)", "it's!it's!"),
        (names.as_bytes(), "concat(i, a:i, a:i/@k, lang('zh'), namespace::*)", "123trueurn:a"),
        (b"<r k='0'><a><b>1</b></a><?pi 2?><c/></r>", "count(c/preceding-sibling::node())", "2"),
    ];
    for (xml, path, expected) in cases {
        assert_eq!(evaluate(xml, path).unwrap(), expected, "{path}");
    }
}

#[test]
fn faults_are_named_and_placed() {
    let growth =
        (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)));
    let growth = format!("<!DOCTYPE r [<!ENTITY e0 'x'>{}]><r>&e9;</r>", String::from_iter(growth));
    for (xml, cause) in [
        ("<r>\n<i>a&nbsp;</i></r>", "line 2, column 11: invalid XML: the entity `&nbsp;`"),
        ("<r><i></x></r>", "expected `</i>`"),
        ("<r>a & b</r>", "invalid XML"),
        ("<r>a < b</r>", "`&lt;`"),
        ("<r a='1' a='2'/>", "duplicated attribute"),
        ("<r><i/>", "cut short"),
        ("<r/><r/>", "second top element"),
        ("{}", "outside the top element"),
        (" ", "empty"),
        ("<!DOCTYPE r [<!ENTITY x SYSTEM 'other.txt'>]><r>&x;</r>", "never loaded"),
        ("<!DOCTYPE r [<!ENTITY x '&x;'>]><r>&x;</r>", "past the limit"),
        (&growth, "past the limit"),
        (&"<r>".repeat(DEEPEST + 1), "nested more than"),
    ] {
        let error = evaluate(xml, ".").unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    let error = evaluate(b"<r>caf\xe9</r>", ".").unwrap_err();
    assert_eq!(error.message(), "f, line 1, column 7: the text is not valid UTF-8");
}
