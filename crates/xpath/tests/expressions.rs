//! Expressions on another library's tree, through only the required methods of `Node`.

use std::borrow::Cow;

use mig_xpath::{Kind, Node, Object, XPath};
use roxmltree::NodeType;

/// A node, or one of its attributes.
#[derive(Clone, PartialEq)]
struct Handle<'a>(roxmltree::Node<'a, 'a>, Option<usize>);

impl<'a> Handle<'a> {
    fn attribute(&self) -> Option<roxmltree::Attribute<'a, 'a>> {
        self.0.attributes().nth(self.1?)
    }

    fn relative(&self, node: Option<roxmltree::Node<'a, 'a>>) -> Option<Self> {
        node.filter(|_| self.1.is_none()).map(|node| Self(node, None))
    }
}

impl Node for Handle<'_> {
    fn kind(&self) -> Kind {
        match self.0.node_type() {
            _ if self.1.is_some() => Kind::Attribute,
            NodeType::Root => Kind::Root,
            NodeType::Element => Kind::Element,
            NodeType::PI => Kind::Instruction,
            NodeType::Comment => Kind::Comment,
            NodeType::Text => Kind::Text,
        }
    }

    fn parent(&self) -> Option<Self> {
        self.1.map(|_| self.0).or(self.0.parent()).map(|node| Self(node, None))
    }

    fn first_child(&self) -> Option<Self> {
        self.relative(self.0.first_child())
    }

    fn next_sibling(&self) -> Option<Self> {
        self.relative(self.0.next_sibling())
    }

    fn previous_sibling(&self) -> Option<Self> {
        self.relative(self.0.prev_sibling())
    }

    fn attributes(&self) -> impl Iterator<Item = Self> {
        let count = if self.1.is_some() { 0 } else { self.0.attributes().len() };
        (0..count).map(|index| Self(self.0, Some(index)))
    }

    fn name(&self) -> Cow<'_, str> {
        self.attribute().map_or(self.0.tag_name().name(), |attribute| attribute.name()).into()
    }

    fn text(&self) -> Cow<'_, str> {
        self.attribute().map_or(self.0.text().unwrap_or_default(), |at| at.value()).into()
    }

    fn namespace(&self) -> Cow<'_, str> {
        let own = self.0.tag_name().namespace();
        self.attribute().map_or(own, |attribute| attribute.namespace()).unwrap_or_default().into()
    }
}

const DOCUMENT: &str = r#"<r xmlns:p="urn:p"><a id="x" n="1">1<b>2</b><a>3<b>4</b></a><b>5</b></a><!--c--><div>6</div><p:b>7</p:b></r>"#;

/// The result from the top element. Nodes are shown by their text, with commas between.
fn evaluate(text: &str) -> mig_core::Result<String> {
    let document = roxmltree::Document::parse(DOCUMENT).unwrap();
    let namespace = |prefix: &str| (prefix == "q").then_some("urn:p");
    Ok(match XPath::parse(text)?.evaluate(&Handle(document.root_element(), None), namespace)? {
        Object::Nodes(nodes) => Vec::from_iter(nodes.iter().map(Node::string_value)).join(","),
        value => value.into_text(),
    })
}

#[test]
fn expressions_give_what_the_standard_says() {
    for (text, expected) in [
        ("//a/b", "2,4,5"),
        ("//b[1]", "2,4"),
        ("(//b)[last()]", "5"),
        ("//b/..", "12345,34"),
        ("div | a/@n | a/@id | a/text()", "x,1,1,6"),
        ("//a/a/b/ancestor::*[2]/@id", "x"),
        ("div/preceding::b", "2,4,5"),
        ("div/preceding::b[2]", "4"),
        ("a/@n/following::b[position() < 3]", "2,4"),
        ("a/b[2]/preceding-sibling::*[1]", "34"),
        ("a/following-sibling::node()", "c,6,7"),
        ("q:b | q:* | b", "7"),
        ("*[local-name() = 'b']", "7"),
        ("id('x y')/@n", "1"),
        ("div div 2 * div - -1", "19"),
        ("count(/) + count(/*) * 5 mod 3", "3"),
        ("sum(//b) div 0", "Infinity"),
        ("//b = 4 and //b != 4 and not(//b > 5) and //no = false()", "true"),
        ("//no != '' or 'a' < 'b' or '1.0' = '1'", "false"),
        (
            "concat(substring('12345', 1.5, 2.6), substring('12345', 0 div 0), substring('中文', 2))",
            "234文",
        ),
        ("concat(substring-before('a/b', '/'), substring-after('a/b', ''))", "aa/b"),
        ("translate(normalize-space('  --a  b '), 'ab-', 'AB')", "A B"),
        ("concat(round(-2.5), round(2.5), round(-.2), floor(-1.5), ceiling(1.2))", "-230-22"),
        ("concat(number(' 1.50 '), number('+1'), number('inf'), string-length())", "1.5NaNNaN7"),
    ] {
        assert_eq!(evaluate(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn faults_are_named() {
    let (deep, long) = ("(".repeat(40), ["1"; 600].join("+"));
    for (text, cause) in [
        ("a[b=]", "expected an expression at `]`"),
        ("a/", "expected a name at the end"),
        ("a b", "expected an operator at `b`"),
        ("a['x]", "never closed"),
        ("lower-case(a)", "has no `lower-case()`"),
        ("contains(a)", "wrong number of arguments"),
        ("count(1)", "where nodes must"),
        ("up::a", "no axis"),
        ("$x", "no variables"),
        ("no/z:a", "prefix `z`"),
        (&deep, "nested more than"),
        (&long, "more than 1000 tokens"),
    ] {
        let error = evaluate(text).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    assert_eq!(evaluate(&["1"; 500].join("+")).unwrap(), "500");
}
