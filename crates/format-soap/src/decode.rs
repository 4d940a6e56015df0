//! Reads the values of an answer as the WSDL types them.

use std::cell::Cell;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use mig_core::{Decimal, Error, Map, Result, Value};
use mig_xml::{DEEPEST, XmlNode};
use mig_xpath::{Kind, Node};

use crate::schema::{Type, Types};
use crate::wsdl::qualify;
use crate::{ENCODING, ENCODING_12, XSI};

/// How many values one field may have. References could otherwise multiply them without end.
const MOST_VALUES: usize = 1_000_000;

/// An element or attribute of the answer, with its type.
#[derive(Clone, Copy)]
pub(crate) struct Typed<'a> {
    pub node: XmlNode<'a>,
    pub ty: Type<'a>,
}

pub(crate) struct Decoder<'a, 't> {
    pub types: &'t Types<'a>,
    /// In an encoded answer, the elements that others refer to, by id.
    referred: HashMap<&'a str, XmlNode<'a>>,
    values: Cell<usize>,
}

impl<'a, 't> Decoder<'a, 't> {
    pub fn new(types: &'t Types<'a>, body: XmlNode<'a>, is_encoded: bool) -> Self {
        let with_id = |node| Some((id(node)?, node));
        let referred = if is_encoded {
            body.descendants().filter_map(with_id).collect()
        } else {
            HashMap::new()
        };
        Self { types, referred, values: Cell::new(0) }
    }

    /// `node` or the one that it refers to, with the type that it states or else the declared one.
    pub fn typed(&self, node: XmlNode<'a>, declared: Type<'a>) -> Typed<'a> {
        let referred = reference(node).and_then(|id| self.referred.get(id.trim_start_matches('#')));
        let node = referred.map_or(node, |at| *at);
        match node.attribute_in(XSI, "type").map(|name| self.types.named(qualify(node, name))) {
            None | Some(Type::Unknown) => Typed { node, ty: declared },
            Some(ty) => Typed { node, ty },
        }
    }

    /// Adds the child elements called `name`, or else the attribute.
    pub fn select(&self, parent: Typed<'a>, name: &str, found: &mut Vec<Typed<'a>>) {
        let (before, ty) = (found.len(), self.types.shape(parent.ty).type_of(name));
        found.extend(parent.node.elements_named(name).map(|node| self.typed(node, ty)));
        if found.len() == before {
            let attribute = data_attributes(parent.node).find(|node| node.local_name() == name);
            found.extend(attribute.map(|node| Typed { node, ty }));
        }
    }

    /// The items of `array`, if it is a SOAP-encoded array.
    pub fn array_items(
        &self,
        Typed { node, ty }: Typed<'a>,
    ) -> Option<impl Iterator<Item = Typed<'a>>> {
        let stated =
            node.attribute_in(ENCODING, "arrayType").or(node.attribute_in(ENCODING_12, "itemType"));
        let stated = stated.map(|written| self.types.item_type(node, written));
        let bare = matches!(ty, Type::Builtin("Array")).then_some(Type::Unknown);
        let ty = stated.or(self.types.shape(ty).items).or(bare)?;
        Some(node.elements().map(move |item| self.typed(item, ty)))
    }

    /// Nothing is null, one is its value and several are a list, as in PHP.
    pub fn field(&self, found: &[Typed<'a>]) -> Result<Value> {
        self.values.set(0);
        match found {
            [] => Ok(Value::Null),
            [one] => self.value(*one, 0),
            _ => self.list(found.iter().copied(), 0),
        }
    }

    fn list(&self, items: impl Iterator<Item = Typed<'a>>, depth: usize) -> Result<Value> {
        items.map(|item| self.value(item, depth + 1)).collect::<Result<_>>().map(Value::List)
    }

    fn value(&self, typed: Typed<'a>, depth: usize) -> Result<Value> {
        self.values.set(self.values.get() + 1);
        if depth > DEEPEST || self.values.get() > MOST_VALUES {
            return Err(Error::row("a value refers to itself, or has too many parts"));
        } else if is_nil(typed.node) {
            return Ok(Value::Null);
        } else if let Some(items) = self.array_items(typed) {
            return self.list(items, depth);
        }
        match typed.ty {
            Type::Complex(_) => self.object(typed, depth),
            _ if typed.node.elements().next().is_some() => self.object(typed, depth),
            simple => scalar(typed.node, simple),
        }
    }

    fn object(&self, parent: Typed<'a>, depth: usize) -> Result<Value> {
        let (mut map, mut alike) = (Map::default(), Vec::new());
        for name in
            data_attributes(parent.node).chain(parent.node.elements()).map(XmlNode::local_name)
        {
            if !map.contains_key(name) {
                alike.clear();
                self.select(parent, name, &mut alike);
                let value = match alike[..] {
                    [one] => self.value(one, depth + 1)?,
                    _ => self.list(alike.iter().copied(), depth)?,
                };
                map.insert(name.into(), value);
            }
        }
        let has_text = !parent.node.content().trim_ascii().is_empty();
        if parent.node.elements().next().is_none() && has_text {
            map.insert("_".into(), scalar(parent.node, self.types.shape(parent.ty).text)?);
        }
        Ok(map.into())
    }
}

fn id(node: XmlNode<'_>) -> Option<&str> {
    node.attribute("id").or_else(|| node.attribute_in(ENCODING_12, "id"))
}

fn reference(node: XmlNode<'_>) -> Option<&str> {
    node.attribute("href").or_else(|| node.attribute_in(ENCODING_12, "ref"))
}

/// Whether, in an encoded answer, it refers to another element or may be referred to.
pub(crate) fn is_linked(node: XmlNode<'_>) -> bool {
    id(node).or_else(|| reference(node)).is_some()
}

pub(crate) fn is_nil(node: XmlNode<'_>) -> bool {
    matches!(node.attribute_in(XSI, "nil"), Some("true" | "1"))
}

fn data_attributes<'a>(node: XmlNode<'a>) -> impl Iterator<Item = XmlNode<'a>> {
    let is_data = |at: &XmlNode<'_>| {
        let namespace = at.namespace_uri();
        let is_protocol = namespace.starts_with("http://schemas.xmlsoap.org/")
            || [XSI, ENCODING_12].contains(&namespace);
        at.kind() == Kind::Attribute && !is_protocol
    };
    Vec::from_iter(node.attributes().filter(is_data)).into_iter()
}

/// As in PHP, decimals and dates stay text.
fn scalar(node: XmlNode<'_>, ty: Type<'_>) -> Result<Value> {
    let content = node.content();
    let (Type::Builtin(ty), text) = (ty, content.trim_ascii()) else {
        return Ok((*content).into());
    };
    let is_integer = matches!(ty, "int" | "integer" | "long" | "short" | "byte")
        || ty.starts_with("unsigned")
        || ty.ends_with("Integer");
    let value = match (ty, text) {
        ("base64Binary" | "base64", _) => {
            BASE64_STANDARD.decode(String::from_iter(text.split_ascii_whitespace())).ok().map(bytes)
        }
        ("hexBinary", _) => const_hex::decode(text).ok().map(bytes),
        ("boolean", "true" | "1") => Some(true.into()),
        ("boolean", "false" | "0") => Some(false.into()),
        ("boolean" | "float" | "double", "") => Some(Value::Null),
        ("boolean", _) => None,
        ("float" | "double", _) => text.parse().ok().map(Value::Float),
        _ if !is_integer => Some((*content).into()),
        (_, "") => Some(Value::Null),
        _ => (text.parse().map(Value::Int).or(text.parse().map(Value::UInt)).ok())
            .or_else(|| Decimal::parse(text).map(Value::Decimal)),
    };
    let name = node.local_name();
    value.ok_or_else(|| {
        Error::row(format!("`{name}` holds {}, which is no {ty}", Value::from(text).brief()))
    })
}

fn bytes(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|other| Value::Bytes(other.into_bytes()), Value::from)
}
