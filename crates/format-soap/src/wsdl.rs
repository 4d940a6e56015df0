//! A service's description, with the documents that it imports.

use std::collections::HashMap;

use mig_core::{Error, Fetched, Fetcher, Reply, Request, Result};
use mig_fetch_file::resolve_link;
use mig_xml::{Tree, XmlNode, XmlReader};
use mig_xpath::Node;

use crate::{ENCODING, ENCODING_12, XSD};

const MOST_DOCUMENTS: usize = 200;

/// A namespace and a local name.
pub(crate) type Name<'a> = (&'a str, &'a str);

/// The name that `written`, such as `tns:Book`, stands for at `node`.
pub(crate) fn qualify<'a>(node: XmlNode<'a>, written: &'a str) -> Name<'a> {
    let (prefix, local) = written.split_once(':').unwrap_or(("", written));
    (node.resolve_prefix(prefix).unwrap_or_default(), local)
}

/// The `targetNamespace` of the schema or definitions that `node` is in.
pub(crate) fn target_namespace(node: XmlNode<'_>) -> &str {
    let holder = std::iter::successors(Some(node), Node::parent)
        .find(|above| matches!(above.local_name(), "schema" | "definitions"));
    holder.and_then(|holder| holder.attribute("targetNamespace")).unwrap_or_default()
}

pub(crate) struct Document {
    pub tree: Tree,
    request: Request,
    reply: Option<Reply>,
}

impl Document {
    /// A request for a location that this document names. A local file is the user's own word, so
    /// credentials go where it says.
    pub fn follow(&self, link: &str) -> Result<Request> {
        let location = resolve_link(&self.request, self.reply.as_ref(), link)?;
        Ok(if self.reply.is_some() {
            self.request.follow(location)
        } else {
            Request::new(location)
        })
    }

    /// The `definitions` and `schema` elements.
    fn holders(&self) -> impl Iterator<Item = XmlNode<'_>> {
        let top = self.tree.top();
        std::iter::once(top).chain(top.elements_named("types").flat_map(XmlNode::elements))
    }

    fn imports(&self) -> Result<Vec<Request>> {
        let is_needed = |node: &XmlNode<'_>| {
            matches!(node.local_name(), "import" | "include")
                && !node.attribute("namespace").is_some_and(is_standard)
        };
        let imports = self.holders().flat_map(XmlNode::elements).filter(is_needed);
        let links =
            imports.filter_map(|at| at.attribute("schemaLocation").or(at.attribute("location")));
        links.map(|link| self.follow(link)).collect()
    }
}

fn is_standard(namespace: &str) -> bool {
    [XSD, ENCODING, ENCODING_12, mig_xpath::XML_NAMESPACE, "http://schemas.xmlsoap.org/wsdl/"]
        .contains(&namespace)
}

/// Reads a WSDL document and all that it imports.
pub(crate) fn load(
    first: Fetched,
    request: &Request,
    fetcher: &dyn Fetcher,
) -> Result<Vec<Document>> {
    let read = |fetched: Fetched, request| -> Result<Document> {
        let reply = fetched.reply.clone();
        Ok(Document { tree: XmlReader::new(fetched)?.read_all()?, request, reply })
    };
    let name = first.name.clone();
    let mut documents = vec![read(first, request.clone())?];
    if documents[0].tree.top().local_name() != "definitions" {
        return Err(Error::fatal(format!("{name} is not a WSDL 1.1 document"))
            .with_hint("`urls` must name the WSDL, which often ends in `?wsdl`"));
    }
    let mut pending = documents[0].imports()?;
    while let Some(request) = pending.pop() {
        if documents.len() > MOST_DOCUMENTS {
            return Err(Error::fatal(format!(
                "{name} imports more than {MOST_DOCUMENTS} documents"
            )));
        } else if documents.iter().all(|known| known.request.location != request.location) {
            let document = read(fetcher.send(&request)?.accepted()?, request)?;
            pending.extend(document.imports()?);
            documents.push(document);
        }
    }
    Ok(documents)
}

/// The named top-level parts of a description.
pub(crate) struct Definitions<'a> {
    /// By the kind of element and its `name`.
    named: HashMap<Name<'a>, Vec<XmlNode<'a>>>,
}

impl<'a> Definitions<'a> {
    pub fn new(documents: &'a [Document]) -> Self {
        let mut named = HashMap::<_, Vec<_>>::new();
        for node in documents.iter().flat_map(Document::holders).flat_map(XmlNode::elements) {
            if let Some(name) = node.attribute("name") {
                named.entry((node.local_name(), name)).or_default().push(node);
            }
        }
        Self { named }
    }

    /// The part of one kind with that name. An included schema may have no namespace of its own,
    /// so a part in another namespace serves if there is no better one.
    pub fn find<'k>(&self, kind: &'k str, (namespace, local): Name<'k>) -> Option<XmlNode<'a>> {
        let named: &HashMap<Name<'_>, Vec<XmlNode<'a>>> = &self.named;
        let alike = named.get(&(kind, local))?;
        alike.iter().find(|node| target_namespace(**node) == namespace).or(alike.first()).copied()
    }

    /// The part that an attribute of `node` refers to.
    pub fn referred(&self, kind: &str, node: XmlNode<'_>, attribute: &str) -> Option<XmlNode<'a>> {
        self.find(kind, qualify(node, node.attribute(attribute)?))
    }
}
