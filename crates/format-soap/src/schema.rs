//! As much of XML Schema as it takes to order parameters and to type values.

use std::cell::RefCell;
use std::iter::successors;
use std::rc::Rc;

use mig_xml::XmlNode;
use mig_xpath::Node;

use crate::wsdl::{Definitions, Name, qualify, target_namespace};
use crate::{ENCODING, ENCODING_12, XSD};

/// How many definitions one type may be made of. It ends a type that derives from itself.
const MOST_PARTS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(crate) enum Type<'a> {
    #[default]
    Unknown,
    /// One of XML Schema's own, such as `int`.
    Builtin(&'a str),
    Complex(XmlNode<'a>),
}

/// An element or attribute of a complex type, or a part of a message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Member<'a> {
    pub name: &'a str,
    /// Empty if it is unqualified.
    pub namespace: &'a str,
    pub ty: Type<'a>,
    pub is_attribute: bool,
    pub is_required: bool,
    pub is_nillable: bool,
    pub is_repeated: bool,
}

/// What a type holds.
#[derive(Default)]
pub(crate) struct Shape<'a> {
    /// In the order in which they are sent.
    pub members: Vec<Member<'a>>,
    /// The type of its text, if it has attributes and text.
    pub text: Type<'a>,
    /// The type of its items, if it is a SOAP-encoded array.
    pub items: Option<Type<'a>>,
}

impl<'a> Shape<'a> {
    pub fn type_of(&self, name: &str) -> Type<'a> {
        self.members.iter().find(|member| member.name == name).map_or(Type::Unknown, |at| at.ty)
    }
}

pub(crate) struct Types<'a> {
    pub definitions: Definitions<'a>,
    /// The few complex types that an answer uses, as each is asked for once per value.
    shapes: RefCell<Vec<(XmlNode<'a>, Rc<Shape<'a>>)>>,
    no_shape: Rc<Shape<'a>>,
}

impl<'a> Types<'a> {
    pub fn new(definitions: Definitions<'a>) -> Self {
        Self { definitions, shapes: RefCell::default(), no_shape: Rc::default() }
    }

    /// The type with a name. A simple type is the built-in one that it restricts.
    pub fn named(&self, mut name: Name<'a>) -> Type<'a> {
        for _ in 0..MOST_PARTS {
            if [XSD, ENCODING, ENCODING_12].contains(&name.0) {
                return Type::Builtin(name.1);
            } else if let Some(complex) = self.definitions.find("complexType", name) {
                return Type::Complex(complex);
            }
            match self.definitions.find("simpleType", name).and_then(restricted) {
                Some(base) => name = base,
                None => break,
            }
        }
        Type::Unknown
    }

    /// What an `element`, `attribute` or message `part` declares.
    pub fn member(&self, declaration: XmlNode<'a>) -> Member<'a> {
        let is_attribute = declaration.local_name() == "attribute";
        let kind = if is_attribute { "attribute" } else { "element" };
        let referred = |attribute| self.definitions.referred(kind, declaration, attribute);
        let node = referred("ref").or(referred("element")).unwrap_or(declaration);
        let written = node.attribute("type").map(|name| qualify(node, name));
        let named = written.or(node.child("simpleType").and_then(restricted));
        let inline = node.child("complexType").map_or(Type::Unknown, Type::Complex);
        Member {
            name: node.attribute("name").unwrap_or_default(),
            namespace: if is_qualified(node) { target_namespace(node) } else { "" },
            ty: named.map_or(inline, |name| self.named(name)),
            is_attribute,
            is_required: !is_attribute && !is_optional(declaration),
            is_repeated: declaration.attribute("maxOccurs").is_some_and(|most| most != "1"),
            is_nillable: matches!(node.attribute("nillable"), Some("true" | "1")),
        }
    }

    pub fn shape(&self, ty: Type<'a>) -> Rc<Shape<'a>> {
        let Type::Complex(node) = ty else { return self.no_shape.clone() };
        if let Some((_, shape)) = self.shapes.borrow().iter().find(|(known, _)| *known == node) {
            return shape.clone();
        }
        let mut shape = Shape::default();
        self.gather(node, true, &mut vec![node], &mut shape);
        let shape = Rc::new(shape);
        self.shapes.borrow_mut().push((node, shape.clone()));
        shape
    }

    /// Adds what the children of `node` declare. `parts` are the definitions that were entered.
    fn gather(
        &self,
        node: XmlNode<'a>,
        is_needed: bool,
        parts: &mut Vec<XmlNode<'a>>,
        shape: &mut Shape<'a>,
    ) {
        for child in node.elements() {
            let is_needed = is_needed && !is_optional(child) && child.local_name() != "choice";
            let referred = match child.local_name() {
                "element" | "attribute" => {
                    self.add_member(child, is_needed, shape);
                    continue;
                }
                kind @ ("group" | "attributeGroup") => {
                    self.definitions.referred(kind, child, "ref")
                }
                "extension" | "restriction" => self.add_base(child, shape),
                _ => None,
            };
            if let Some(part) =
                referred.filter(|at| !parts.contains(at) && parts.len() < MOST_PARTS)
            {
                parts.push(part);
                self.gather(part, is_needed, parts, shape);
            }
            self.gather(child, is_needed, parts, shape);
        }
    }

    fn add_member(&self, declaration: XmlNode<'a>, is_needed: bool, shape: &mut Shape<'a>) {
        let mut attributes = declaration.attributes();
        if let Some(array) = attributes.find(|attribute| attribute.local_name() == "arrayType") {
            let written = declaration.attribute_in(array.namespace_uri(), "arrayType");
            shape.items = written.map(|written| self.item_type(declaration, written));
        } else {
            let member = self.member(declaration);
            shape.members.push(Member { is_required: member.is_required && is_needed, ..member });
        }
    }

    /// Notes a simple base or an array, and returns a complex base whose members are inherited.
    fn add_base(&self, derivation: XmlNode<'a>, shape: &mut Shape<'a>) -> Option<XmlNode<'a>> {
        match self.named(qualify(derivation, derivation.attribute("base")?)) {
            Type::Builtin("Array") => shape.items = Some(Type::Unknown),
            Type::Complex(base) => return (derivation.local_name() == "extension").then_some(base),
            simple => shape.text = simple,
        }
        None
    }

    /// The type of the items of an array whose type is written as `xsd:int[3]`.
    pub fn item_type(&self, node: XmlNode<'a>, written: &'a str) -> Type<'a> {
        match written.split_once('[') {
            Some((_, ranks)) if ranks.contains('[') => Type::Builtin("Array"),
            split => self.named(qualify(node, split.map_or(written, |(name, _)| name))),
        }
    }
}

fn restricted(simple_type: XmlNode<'_>) -> Option<Name<'_>> {
    let restriction = simple_type.child("restriction")?;
    Some(qualify(restriction, restriction.attribute("base")?))
}

fn is_optional(node: XmlNode<'_>) -> bool {
    node.attribute("minOccurs") == Some("0")
}

fn is_qualified(declaration: XmlNode<'_>) -> bool {
    let mut ancestors = successors(declaration.parent(), Node::parent);
    let Some(schema) = ancestors.find(|above| above.local_name() == "schema") else { return false };
    let default = schema.attribute(&format!("{}FormDefault", declaration.local_name()));
    declaration.parent() == Some(schema)
        || declaration.attribute("form").or(default) == Some("qualified")
}
