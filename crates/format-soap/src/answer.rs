//! Finds the payload of an answer, and the items in it.

use mig_core::{Error, Fetched, Result, redact};
use mig_xml::{Tree, XmlNode, XmlReader};

use crate::decode::{Decoder, Typed, is_nil};
use crate::operation::Operation;
use crate::schema::{Type, Types};

/// Reads an envelope, by `accepted` unless the server refused. A fault, or a refusal, is an error.
pub(crate) fn read(
    fetched: Fetched,
    accepted: impl FnOnce(XmlReader) -> Result<Tree>,
) -> Result<Tree> {
    let (name, refusal) = (fetched.name.clone(), fetched.refusal());
    let tree = XmlReader::new(fetched)
        .and_then(|xml| if refusal.is_some() { xml.read_all() } else { accepted(xml) });
    if let Some(fault) = tree.as_ref().ok().and_then(fault) {
        let reason =
            fault.child("faultstring").or(fault.child("Reason")).unwrap_or(fault).content();
        return Err(Error::fatal(format!(
            "{name} answered with a fault: {:.500}",
            redact(reason.trim())
        )));
    }
    refusal.map_or(tree, Err)
}

pub(crate) fn fault(tree: &Tree) -> Option<XmlNode<'_>> {
    body(tree).ok()?.child("Fault")
}

fn body(tree: &Tree) -> Result<XmlNode<'_>> {
    tree.top().child("Body").ok_or_else(|| Error::fatal("the answer is not a SOAP envelope"))
}

/// The element in the body, whose first member is the payload.
pub(crate) struct Answer<'a, 't> {
    pub decoder: Decoder<'a, 't>,
    wrapper: Typed<'a>,
    pub payload: Option<Typed<'a>>,
}

impl<'a, 't> Answer<'a, 't> {
    pub fn new(types: &'t Types<'a>, tree: &'a Tree, operation: &Operation<'a>) -> Result<Self> {
        let body = body(tree)?;
        let decoder = Decoder::new(types, body, operation.is_encoded);
        let node =
            body.elements().next().ok_or_else(|| Error::fatal("the answer's body is empty"))?;
        let first_part = operation.output.first().map_or(Type::Unknown, |part| part.ty);
        let is_rpc = operation.rpc_namespace.is_some();
        let wrapper = decoder.typed(node, if is_rpc { Type::Unknown } else { first_part });
        // SOAP 1.2 puts the name of the returned part before it.
        let is_data =
            |child: &XmlNode<'_>| child.namespace_uri() != "http://www.w3.org/2003/05/soap-rpc";
        let payload = wrapper.node.elements().find(is_data).map(|node| {
            let shape = decoder.types.shape(wrapper.ty);
            decoder.typed(node, if is_rpc { first_part } else { shape.type_of(node.local_name()) })
        });
        Ok(Self { decoder, wrapper, payload })
    }

    /// The document that the payload holds as text.
    pub fn document(&self) -> Result<String> {
        match self.payload.map(|payload| payload.node) {
            Some(node) if node.elements().next().is_none() => Ok(node.content().into()),
            Some(_) => Err(Error::fatal("the answer holds elements, not a document in a string")
                .with_hint("set `response_type: object`")),
            None => Err(Error::fatal("the answer holds no document")),
        }
    }

    /// The elements that `path` names below the payload or, as in JAX-WS, in place of it.
    pub fn items(&self, path: &[String]) -> Result<Vec<Typed<'a>>> {
        let Some(payload) = self.payload else { return Ok(Vec::new()) };
        let is_present = |item: &Typed<'_>| !is_nil(item.node);
        let mut found = match (self.decoder.array_items(payload), path) {
            (Some(items), [] | [_]) => return Ok(items.filter(is_present).collect()),
            (_, []) => self.below(self.wrapper, &[payload.node.local_name().into()]),
            _ => self.below(payload, path),
        };
        if let Some(first) = path.first().filter(|_| found.is_empty())
            && let Err(unknown) = self.check_known(payload, first)
        {
            found = self.below(self.wrapper, path);
            if found.is_empty() {
                return Err(unknown);
            }
        }
        let unpack = |item| self.decoder.array_items(item).map_or(vec![item], Iterator::collect);
        Ok(found.into_iter().flat_map(unpack).filter(is_present).collect())
    }

    fn below(&self, start: Typed<'a>, path: &[String]) -> Vec<Typed<'a>> {
        let mut found = Vec::new();
        self.descend(start, path, &mut found);
        found
    }

    /// Adds all that `path` leads to from `start`.
    pub fn descend(&self, start: Typed<'a>, path: &[String], found: &mut Vec<Typed<'a>>) {
        match path {
            [] => found.push(start),
            [name] => self.decoder.select(start, name, found),
            [_, rest @ ..] => {
                self.below(start, &path[..1])
                    .into_iter()
                    .for_each(|at| self.descend(at, rest, found));
            }
        }
    }

    /// Tells a list with nothing in it from a selector that is wrong.
    fn check_known(&self, payload: Typed<'a>, name: &str) -> Result<()> {
        let shape = self.decoder.types.shape(payload.ty);
        let declared = shape.members.iter().map(|member| member.name);
        let mut known: Vec<_> =
            declared.chain(payload.node.elements().map(XmlNode::local_name)).collect();
        known.sort_unstable();
        known.dedup();
        let is_empty = payload.node.content().trim_ascii().is_empty() && known.is_empty();
        if is_empty || known.contains(&name) {
            return Ok(());
        }
        let holder = payload.node.local_name();
        Err(Error::fatal(format!("`{holder}` in the answer has no `{name}` for `item_selector`"))
            .with_hint(format!("its elements are {known:?}")))
    }
}
