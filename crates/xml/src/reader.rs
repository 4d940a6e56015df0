//! Builds a tree from a stream, one element at a time.

use std::fmt::Display;

use mig_core::{Error, Fetched, Result};
use mig_xpath::Kind;
use quick_xml::events::{BytesStart, Event as Token};

use crate::entities::Entities;
use crate::input::Input;
use crate::{NodeId, Tree};

/// How many elements may be nested.
pub const DEEPEST: usize = 256;
/// The most memory that the part of a document that is held at once may take.
pub const LARGEST_TREE: usize = 1 << 30;

/// What an [`XmlReader`] has added to its tree.
#[derive(Debug, Clone, Copy)]
pub enum Event {
    /// An element, with its attributes.
    Opened(NodeId),
    /// The rest of an element.
    Closed(NodeId),
}

/// Reads a document into a [`Tree`], which the caller may prune between events.
pub struct XmlReader {
    tokens: quick_xml::Reader<Input>,
    buffer: Vec<u8>,
    builder: Builder,
}

struct Builder {
    tree: Tree,
    entities: Entities,
    depth: usize,
    has_top: bool,
    /// Whether the open element is written `<so/>`.
    is_empty: bool,
    expanded: String,
}

impl XmlReader {
    /// Starts on bytes in the encoding that their byte order mark or declaration names.
    pub fn new(fetched: Fetched) -> Result<Self> {
        let builder = Builder {
            tree: Tree::new(),
            entities: Entities::default(),
            depth: 0,
            has_top: false,
            is_empty: false,
            expanded: String::new(),
        };
        let tokens = quick_xml::Reader::from_reader(Input::new(fetched)?);
        Ok(Self { tokens, buffer: Vec::new(), builder })
    }

    /// The whole document.
    pub fn read_all(mut self) -> Result<Tree> {
        while self.next(true)?.is_some() {}
        Ok(self.builder.tree)
    }

    /// What has been read and not pruned.
    #[inline]
    pub fn tree(&mut self) -> &mut Tree {
        &mut self.builder.tree
    }

    /// A fatal error about the place that has been reached.
    pub fn error(&self, cause: impl Display) -> Error {
        self.tokens.get_ref().window.error(0, cause)
    }

    /// Reads to the next start or end of an element, or to the end of the document. Text, comments
    /// and instructions on the way are checked, and added only with `keep_content`.
    pub fn next(&mut self, keep_content: bool) -> Result<Option<Event>> {
        if std::mem::take(&mut self.builder.is_empty) {
            return Ok(Some(self.builder.close()));
        }
        loop {
            self.buffer.clear();
            self.tokens.get_mut().token_length = 0;
            let read = self.tokens.buffer_position();
            let added = match self.tokens.read_event_into(&mut self.buffer) {
                Ok(Token::Eof) => return self.check_end().map(|()| None),
                Ok(token) => self.builder.add(token, keep_content, read),
                Err(error) => return Err(self.explain(error)),
            };
            if self.builder.tree.size() > LARGEST_TREE {
                let limit = LARGEST_TREE >> 20;
                return Err(
                    self.error(format!("more than {limit} MiB of XML must be held at once"))
                );
            }
            match added {
                Ok(None) => {}
                Ok(event) => return Ok(event),
                Err(cause) => return Err(self.error(format!("invalid XML: {cause}"))),
            }
        }
    }

    fn check_end(&self) -> Result<()> {
        match (self.builder.has_top, self.builder.depth) {
            (true, 0) => Ok(()),
            (true, _) => Err(self.error("the XML is cut short")),
            (false, _) => Err(self.error("the document is empty, which is not valid XML")),
        }
    }

    #[cold]
    fn explain(&self, error: quick_xml::Error) -> Error {
        let ours = match &error {
            quick_xml::Error::Io(io) => {
                io.get_ref().and_then(|inner| inner.downcast_ref::<Error>())
            }
            _ => None,
        };
        let cause = std::error::Error::source(&error).unwrap_or(&error).to_string();
        ours.cloned().unwrap_or_else(|| self.error(format!("invalid XML: {cause:.300}")))
    }
}

impl Builder {
    #[inline]
    fn add(&mut self, token: Token<'_>, keep: bool, read: u64) -> Result<Option<Event>, String> {
        match token {
            Token::Start(tag) => return self.open(&tag, read).map(Some),
            Token::Empty(tag) => {
                self.is_empty = true;
                return self.open(&tag, read).map(Some);
            }
            Token::End(_) => return Ok(Some(self.close())),
            Token::Text(text) if self.depth == 0 && text.trim_ascii().is_empty() => {}
            Token::Text(_) | Token::CData(_) | Token::GeneralRef(_) if self.depth == 0 => {
                return Err("text stands outside the top element".into());
            }
            Token::GeneralRef(name) => {
                self.expanded.clear();
                self.entities.reference(&name, read, &mut self.expanded)?;
                self.tree.push_text(if keep { &self.expanded } else { "" });
            }
            Token::DocType(content) => self.entities.declare(&content),
            _ if !keep => {}
            Token::Text(text) => self.tree.push_text(&text.xml10_content()),
            Token::CData(text) => self.tree.push_text(&text.xml10_content()),
            Token::Comment(text) => self.tree.push(Kind::Comment, "", &text.xml10_content()),
            Token::PI(it) => {
                self.tree.push(Kind::Instruction, it.target(), it.content().trim_start())
            }
            Token::Decl(_) | Token::Eof => {}
        }
        Ok(None)
    }

    #[inline]
    fn open(&mut self, tag: &BytesStart<'_>, read: u64) -> Result<Event, String> {
        let name = tag.name().into_inner();
        if !name.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | ':')) {
            return Err("a `<` in text must be written `&lt;`".into());
        } else if self.depth == 0 && self.has_top {
            return Err("a second top element follows the first".into());
        } else if self.depth == DEEPEST {
            return Err(format!("elements are nested more than {DEEPEST} levels deep"));
        }
        (self.depth, self.has_top) = (self.depth + 1, true);
        let element = self.tree.open(name);
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| format!("in `<{name:.40}>`, {error}"))?;
            let value = self.entities.attribute(&attribute.value, read)?;
            match attribute.key.into_inner() {
                "xmlns" => self.tree.push(Kind::Namespace, "", &value),
                name => match name.strip_prefix("xmlns:") {
                    Some(prefix) => self.tree.push(Kind::Namespace, prefix, &value),
                    None => self.tree.push(Kind::Attribute, name, &value),
                },
            }
        }
        self.tree.resolve_names();
        Ok(Event::Opened(element))
    }

    #[inline]
    fn close(&mut self) -> Event {
        self.depth -= 1;
        Event::Closed(self.tree.close())
    }
}
