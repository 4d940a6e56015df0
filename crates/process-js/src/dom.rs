//! The host's side of a script's HTML nodes.

use mig_core::{Error, Result, Value};
use mig_php::to_text;
use mig_process_dom::{Document, NodeId, Syntax};
use mig_xpath::{Kind, Node, XPath};

use crate::services::first;

pub(crate) fn parse(arguments: Vec<Value>) -> Result<Value> {
    let [html] = first(arguments);
    Document::parse(&to_text(&html)?, Syntax::Html, true).map(Document::into_value)
}

/// Takes a document, a node's number, what to do, and up to two texts.
pub(crate) fn operate(arguments: Vec<Value>) -> Result<Value> {
    let [document, id, operation, one, other] = first(arguments);
    let unknown = || Error::row("this is no node of a document");
    let mut document = Document::within(&document).ok_or_else(unknown)?;
    let node = id.as_int().and_then(|id| document.get(id.try_into().ok()?)).ok_or_else(unknown)?;
    let (id, one, other) = (node.id, &*to_text(&one)?, &*to_text(&other)?);
    let number = |id: NodeId| Value::from(id as u64);
    match operation.as_str().unwrap_or_default() {
        "body" => return Ok(number(document.body())),
        "name" => return Ok((*node.name()).into()),
        "text" => return Ok(node.string_value().into()),
        "innerHtml" => return Ok(document.inner_html(id).into()),
        "outerHtml" => return Ok(document.outer_html(id).into()),
        "attribute" => return Ok(document.attribute(id, one).map(|it| it.string_value()).into()),
        "select" => {
            let path = XPath::parse(one).map_err(|error| Error::row(error.message()))?;
            return Ok(Value::List(document.select(&path, id)?.into_iter().map(number).collect()));
        }
        "insert" => {
            let beside =
                node.parent().filter(|_| !matches!(node.kind(), Kind::Attribute | Kind::Namespace));
            let (parent, before) = match one {
                "beforebegin" => (beside, Some(node)),
                "afterbegin" => (Some(node), node.first_child()),
                "beforeend" => (Some(node), None),
                "afterend" => (beside, node.next_sibling()),
                _ => (None, None),
            };
            let parent = parent.ok_or_else(|| Error::row(format!("this node has no `{one}`")))?.id;
            let before = before.map(|node| node.id);
            document.insert_html(parent, before, other)?;
        }
        "rename" => document.rename(id, one)?,
        "setText" => document.set_text(id, one)?,
        "setAttribute" => document.set_attribute(id, one, other)?,
        "removeAttribute" => document.remove_attribute(id, one),
        "remove" => document.remove(id),
        "unwrap" => document.unwrap(id),
        _ => return Err(unknown()),
    }
    Ok(Value::Null)
}
