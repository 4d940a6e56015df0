//! Builds a tree from HTML tokens.
//!
//! A browser's parser would add `tbody` and move misplaced content. PHP's does neither, and the
//! XPaths of existing migrations rely on that.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, State, Tokenizer};
use mig_core::{Error, Result, Text};
use mig_xpath::Kind;

use crate::{Document, NodeId, Syntax, tags};

const DEEPEST: usize = 1024;
const MOST_ATTRIBUTES: usize = 1024;

struct Builder<'a> {
    document: &'a mut Document,
    syntax: Syntax,
    /// The open nodes, outermost first. The first is never closed.
    open: Vec<NodeId>,
    has_body: bool,
    /// The start tag being read.
    tag: Text,
    attributes: Vec<(Text, Option<Text>)>,
}

pub(crate) fn read(
    document: &mut Document,
    html: &str,
    syntax: Syntax,
    is_fragment: bool,
) -> Result<()> {
    let mut builder = Builder::new(document, Document::ROOT, syntax, false);
    if is_fragment {
        builder.open_part("head")?;
        builder.open_part("body")?;
    }
    builder.read(html)
}

/// Reads a fragment into `body`.
pub(crate) fn read_into(document: &mut Document, body: NodeId, html: &str) -> Result<()> {
    Builder::new(document, body, Syntax::Html, true).read(html)
}

impl<'a> Builder<'a> {
    fn new(document: &'a mut Document, top: NodeId, syntax: Syntax, has_body: bool) -> Self {
        let (tag, attributes) = Default::default();
        Self { document, syntax, open: vec![top], has_body, tag, attributes }
    }

    fn read(mut self, html: &str) -> Result<()> {
        let take = |event: CallbackEvent<'_>, _: Span<()>| self.take(event).transpose();
        let mut tokenizer = Tokenizer::new_with_emitter(html, CallbackEmitter::new(take));
        while let Some(Ok(state)) = tokenizer.next() {
            tokenizer.set_state(state?);
        }
        Ok(())
    }

    /// Adds a token, and says if what follows it must be read in another way.
    fn take(&mut self, event: CallbackEvent<'_>) -> Result<Option<State>> {
        let text = String::from_utf8_lossy;
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag = text(name).into();
                self.attributes.clear();
            }
            CallbackEvent::AttributeName { name } => {
                self.attributes.push((text(name).into(), None))
            }
            CallbackEvent::AttributeValue { value } => {
                if let Some((_, slot)) = self.attributes.last_mut() {
                    *slot = Some(text(value).into());
                }
            }
            CallbackEvent::CloseStartTag { self_closing } => return self.start(self_closing),
            CallbackEvent::EndTag { name } => self.end(&text(name)),
            CallbackEvent::String { value } => self.text(&text(value))?,
            CallbackEvent::Comment { value } => drop(self.add(Kind::Comment, "", &text(value))?),
            CallbackEvent::ProcessingInstruction { target, data } => {
                self.add(Kind::Instruction, &text(target), &text(data))?;
            }
            CallbackEvent::Doctype { name, .. } => self.document.doctype = Some(text(name).into()),
            CallbackEvent::Error(_) => {}
        }
        Ok(None)
    }

    fn current(&self) -> NodeId {
        self.open[self.open.len() - 1]
    }

    fn name(&self, node: NodeId) -> &str {
        &self.document.entries[node].name
    }

    fn add(&mut self, kind: Kind, name: &str, text: &str) -> Result<NodeId> {
        self.document.add(self.current(), kind, name, text)
    }

    fn push(&mut self, name: &str) -> Result<()> {
        if self.open.len() > DEEPEST {
            return Err(Error::row(format!("the HTML is nested more than {DEEPEST} deep")));
        }
        self.add(Kind::Element, name, "").map(|element| self.open.push(element))
    }

    /// Opens `html`, and in it `head` or `body`, whether or not their tags are written.
    fn open_part(&mut self, part: &str) -> Result<()> {
        if self.open.len() == 1 {
            self.push("html")?;
        }
        if part != "html" && self.open.get(2).is_none_or(|&open| self.name(open) != part) {
            self.open.truncate(2);
            self.push(part)?;
        }
        self.has_body = part == "body";
        Ok(())
    }

    fn start(&mut self, is_self_closing: bool) -> Result<Option<State>> {
        let name = std::mem::take(&mut self.tag);
        if matches!(&*name, "html" | "head" | "body") {
            if !self.has_body {
                self.open_part(&name)?;
                self.add_attributes()?;
            }
            return Ok(None);
        }
        if !self.has_body {
            self.open_part(if tags::belongs_in_head(&name) { "head" } else { "body" })?;
        }
        while tags::closes(&name, self.name(self.current()), self.syntax) {
            self.open.pop();
        }
        self.push(&name)?;
        self.add_attributes()?;
        if is_self_closing || tags::is_void(&name) {
            self.open.pop();
            return Ok(None);
        }
        Ok(match &*name {
            "script" => Some(State::ScriptData),
            "style" => Some(State::RawText),
            "textarea" | "title" if self.syntax == Syntax::Html5 => Some(State::RcData),
            _ => None,
        })
    }

    fn add_attributes(&mut self) -> Result<()> {
        if self.attributes.len() > MOST_ATTRIBUTES {
            return Err(Error::row(format!("a tag has more than {MOST_ATTRIBUTES} attributes")));
        }
        let element = self.current();
        for (name, value) in self.attributes.drain(..) {
            if self.document.attribute(element, &name).is_none() {
                let is_flag = || self.syntax == Syntax::Html && tags::is_flag(&name);
                let value = value.as_deref().unwrap_or_else(|| if is_flag() { &name } else { "" });
                self.document.add(element, Kind::Attribute, &name, value)?;
            }
        }
        Ok(())
    }

    /// The body stays open to the end, so that a stray `</body>` loses nothing.
    fn end(&mut self, name: &str) {
        let stops = |&open: &NodeId| {
            self.name(open) == name || tags::rank(self.name(open)) > tags::rank(name)
        };
        let found =
            self.open.iter().rposition(stops).filter(|&at| self.name(self.open[at]) == name);
        if let Some(depth) = found.filter(|_| !matches!(name, "html" | "body")) {
            self.open.truncate(depth);
        }
    }

    fn text(&mut self, text: &str) -> Result<()> {
        if !self.has_body && matches!(self.name(self.current()), "" | "html" | "head") {
            if text.trim_ascii().is_empty() {
                return Ok(());
            }
            self.open_part("body")?;
            self.push("p")?;
        }
        let last = self.document.entries[self.current()].last;
        match last.map(|last| &mut self.document.entries[last]) {
            Some(entry) if entry.kind == Kind::Text => entry.text.push_str(text),
            _ => drop(self.add(Kind::Text, "", text)?),
        }
        Ok(())
    }
}
