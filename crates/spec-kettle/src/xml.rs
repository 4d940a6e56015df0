//! XML to a tree that keeps everything but the indentation, and back.

use std::ops::Range;

use mig_kettle::Element;
use quick_xml::escape::{escape, partial_escape, unescape};
use quick_xml::events::{BytesStart, Event};

pub const DOCUMENT: &str = "#document";
const COMMENT: &str = "#comment";
const INSTRUCTION: &str = "#instruction";
/// Text that stands beside elements.
const TEXT: &str = "#text";
const DEEPEST: usize = 128;

/// What is wrong, and where.
pub type Invalid = (String, usize);

/// An element that is being read, with the text since its last child.
struct Open(Element, String);

impl Open {
    /// White space before a comment may yet turn out to be part of a value.
    fn settle_text(&mut self, keeps_space: bool) {
        let text = std::mem::take(&mut self.1);
        if keeps_space || !text.trim().is_empty() {
            self.0.children.push(leaf(TEXT, &text));
        }
    }

    fn add(&mut self, child: Element) {
        self.settle_text(child.name.starts_with('#'));
        self.0.children.push(child);
    }

    fn close(mut self) -> Element {
        if self.0.children.iter().all(|child| child.name.starts_with('#')) {
            // A comment within a value does not cut it in two.
            let (texts, others): (Vec<_>, _) = std::mem::take(&mut self.0.children)
                .into_iter()
                .partition(|child| child.name == TEXT);
            self.0.text = texts.into_iter().map(|it| it.text).chain([self.1]).collect();
            self.0.children = others;
        } else {
            self.settle_text(false);
            self.0.children.retain(|child| child.name != TEXT || !child.text.trim().is_empty());
        }
        self.0
    }
}

fn leaf(name: &str, text: &str) -> Element {
    Element { name: name.into(), text: text.into(), ..Element::default() }
}

fn start(tag: &BytesStart<'_>, span: Range<usize>) -> Result<Open, String> {
    let attributes = tag.attributes().map(|attribute| {
        let attribute = attribute.map_err(|error| error.to_string())?;
        Ok((
            attribute.key.into_inner().to_owned(),
            unescape(&attribute.value).map_err(|error| error.to_string())?.into_owned(),
        ))
    });
    Ok(Open(
        Element {
            attributes: attributes.collect::<Result<_, String>>()?,
            span,
            ..leaf(tag.name().into_inner(), "")
        },
        String::new(),
    ))
}

/// The document as an element, whose children are its top element and any comments beside that.
pub fn parse(text: &str) -> Result<Element, Invalid> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut open = vec![Open(leaf(DOCUMENT, ""), String::new())];
    loop {
        let at = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| (error.to_string(), at))?;
        let (depth, current) = (open.len(), open.last_mut().expect("the document stays open"));
        match event {
            Event::Start(_) if depth > DEEPEST => {
                return Err((format!("elements are nested more than {DEEPEST} deep"), at));
            }
            Event::Start(tag) => open.push(
                start(&tag, at..reader.buffer_position() as usize).map_err(|cause| (cause, at))?,
            ),
            Event::End(_) => {
                let closed = open.pop().expect("the reader matches tags").close();
                open.last_mut().expect("the document stays open").add(closed);
            }
            Event::Text(text) => current.1.push_str(&text.xml10_content()),
            Event::CData(text) => current.1.push_str(&text.xml10_content()),
            Event::GeneralRef(name) => current.1.push_str(
                &unescape(&format!("&{};", &*name)).map_err(|error| (error.to_string(), at))?,
            ),
            Event::Comment(text) => current.add(leaf(COMMENT, &text.xml10_content())),
            Event::PI(content) => current.add(leaf(INSTRUCTION, &content)),
            Event::DocType(_) => return Err(("a DOCTYPE is not allowed".into(), at)),
            Event::Eof if depth > 1 => {
                return Err((
                    format!("<{}> is never closed", current.0.name),
                    current.0.span.start,
                ));
            }
            Event::Eof => return Ok(open.remove(0).close()),
            Event::Decl(_) | Event::Empty(_) => {}
        }
    }
}

/// The text of a document, laid out as Spoon does.
pub fn write(document: &Element) -> String {
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for child in &document.children {
        write_element(child, Some(0), &mut out);
    }
    out
}

/// With no depth, it stands within text, where white space would count.
fn write_element(element: &Element, depth: Option<usize>, out: &mut String) {
    let (indent, end) = depth.map_or((String::new(), ""), |depth| ("  ".repeat(depth), "\n"));
    let Element { name, attributes, text, children, .. } = element;
    let escaped = partial_escape(text).replace('\r', "&#xd;");
    let attribute = |(name, value): &(String, String)| format!(" {name}=\"{}\"", escape(value));
    let attributes: String = attributes.iter().map(attribute).collect();
    out.push_str(&indent);
    match name.as_str() {
        TEXT => out.push_str(&escaped),
        COMMENT => out.push_str(&format!("<!--{text}-->")),
        INSTRUCTION => out.push_str(&format!("<?{text}?>")),
        _ if text.is_empty() && children.is_empty() => {
            out.push_str(&format!("<{name}{attributes}/>"))
        }
        _ => {
            let has_elements = children.iter().any(|child| !child.name.starts_with('#'));
            let inner = depth
                .filter(|_| has_elements && children.iter().all(|child| child.name != TEXT))
                .map(|depth| depth + 1);
            out.push_str(&format!(
                "<{name}{attributes}>{}",
                if inner.is_some() { "\n" } else { &escaped }
            ));
            children.iter().for_each(|child| write_element(child, inner, out));
            out.push_str(&format!("{}</{name}>", if inner.is_some() { &indent } else { "" }));
        }
    }
    out.push_str(end);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn what_is_read_survives_being_written(
            pieces in prop::collection::vec(prop::sample::select(vec![
                "<a>", "</a>", "<a>", "</a>", "<b c='&lt;\"'/>", " ", "\r\n", "&#xd;", "é&amp;", "<!--c-->", "<![CDATA[<]]>", "<?p i?>", "<", "&x;",
            ]), 0..12),
        ) {
            if let Ok(read) = parse(&format!("<!--top--><top>{}</top>", pieces.concat())) {
                prop_assert_eq!(parse(&write(&read)), Ok(read));
            }
        }
    }
}
