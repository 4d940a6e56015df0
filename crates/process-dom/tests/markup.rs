//! Reading and writing markup.

use mig_process_dom::{Document, Syntax};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn round_trip(markup: &str, syntax: Syntax, is_fragment: bool) -> String {
    let document = Document::parse(markup, syntax, is_fragment).unwrap();
    if is_fragment {
        document.inner_html(document.body())
    } else {
        document.outer_html(Document::ROOT)
    }
}

#[test]
fn fragments_are_repaired_as_php_repairs_them_and_lose_nothing() {
    for (markup, expected) in [
        ("<b><div>x</b>y</div>z", "<b><div>xy</div>z</b>"),
        ("<p><b>x<p>y", "<p><b>x</b></p><p>y</p>"),
        ("a</p>b</body>c<div/>d", "abc<div></div>d"),
        ("<img alt='' src=a src=b>", r#"<img alt src="a">"#),
        (
            "<script>a<b&&c</script><script src=x />&lt;",
            r#"<script>a<b&&c</script><script src="x"></script>&lt;"#,
        ),
        (
            "<style>a>b{}</style><noscript><img></noscript>",
            "<style>a>b{}</style><noscript><img></noscript>",
        ),
        ("<video><source src=a>text</video>", r#"<video><source src="a">text</video>"#),
        ("<?php echo 1 ?>a < b", "<?php echo 1 ?>a &lt; b"),
    ] {
        assert_eq!(round_trip(markup, Syntax::Html, true), expected);
    }
}

#[test]
fn whole_documents_keep_their_parts() {
    assert_eq!(
        round_trip("<!doctype html><title>T</title> text", Syntax::Html, false),
        "<!DOCTYPE html>\n<html><head><title>T</title></head><body><p> text</p></body></html>"
    );
    let xml = r#"<a xmlns:b="urn:b"><b:c d="é">1</b:c></a>"#;
    let declared = format!(r#"<?xml version="1.0" encoding="ISO-8859-1"?>{xml}"#);
    assert_eq!(round_trip(&declared, Syntax::Xml, false), xml);
}

#[test]
fn endless_nesting_is_refused() {
    let error = Document::parse(&"<div>".repeat(100_000), Syntax::Html, true).err().unwrap();
    assert!(error.message().contains("nested"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn tag_soup_keeps_its_text(soup in "(</?(p|b|li|td|tr|table|div|head|body|html|title|br)>|[中文]){0,30}", whole: bool) {
        let text = |markup: &str| markup.chars().filter(|c| !c.is_ascii()).collect::<String>();
        prop_assert_eq!(text(&round_trip(&soup, Syntax::Html, !whole)), text(&soup));
    }
}
