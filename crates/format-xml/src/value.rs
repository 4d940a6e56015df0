//! From what XPath found to a field's value.

use mig_core::{Map, Value};
use mig_xml::XmlNode;
use mig_xpath::{Kind, Node, Object};

/// No node is null, one is its value, and several are a list.
#[inline]
pub(crate) fn field_value(found: Object<XmlNode<'_>>) -> Value {
    match found {
        Object::Nodes(nodes) => match nodes[..] {
            [] => Value::Null,
            [node] => node_value(node),
            _ => Value::List(nodes.into_iter().map(node_value).collect()),
        },
        Object::Text(text) => text.into(),
        Object::Boolean(flag) => flag.into(),
        Object::Number(number) if !number.is_finite() => Value::Null,
        Object::Number(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            Value::Int(number as i64)
        }
        Object::Number(number) => number.into(),
    }
}

/// A node's text, unless it is an element that holds only elements. That is a map of its children
/// by name, with a list for a repeated name and its attributes under `@attributes`, as in PHP.
#[inline]
pub fn node_value(node: XmlNode<'_>) -> Value {
    let is_filled =
        |child: XmlNode<'_>| child.kind() == Kind::Text && !child.text().trim_ascii().is_empty();
    if node.elements().next().is_none() || node.children().any(is_filled) {
        return (*node.content()).into();
    }
    let attributes = node.attributes().filter(|attribute| attribute.kind() == Kind::Attribute);
    let attributes: Map = attributes.map(|at| (at.written_name().into(), node_value(at))).collect();
    let mut map = Map::default();
    if !attributes.is_empty() {
        map.insert("@attributes".into(), attributes.into());
    }
    for child in node.elements() {
        add_member(&mut map, child.written_name(), node_value(child));
    }
    map.into()
}

/// Adds a child to the map of its parent, where a name that repeats holds a list.
pub fn add_member(map: &mut Map, name: &str, value: Value) {
    add_value(map.entry(name.into()).or_default(), value);
}

/// Sets a place that is null, and makes a list of one that is taken.
#[inline]
pub(crate) fn add_value(place: &mut Value, value: Value) {
    match place {
        Value::Null => place.set(value),
        Value::List(list) => list.push(value),
        first => *first = Value::List(vec![first.take(), value]),
    }
}
