//! Writes the request.

use base64::prelude::{BASE64_STANDARD, Engine};
use mig_core::{Error, Post, Request, Result, Value};
use quick_xml::escape::escape;

use crate::operation::Operation;
use crate::schema::{Member, Type, Types};
use crate::wsdl::target_namespace;
use crate::{ENCODING, ENCODING_12, XSD, XSI};

/// The call of `operation` with `parameters`, which are sent in the order that the WSDL gives.
pub(crate) fn request<'a>(
    operation: &Operation<'a>,
    parameters: &Value,
    types: &Types<'a>,
) -> Result<Request> {
    let action = operation.action;
    let (envelope, encoding, headers) = if operation.is_version_12 {
        let content_type = format!(r#"application/soap+xml; charset=utf-8; action="{action}""#);
        (
            "http://www.w3.org/2003/05/soap-envelope",
            ENCODING_12,
            vec![("content-type", content_type)],
        )
    } else {
        let content_type = ("content-type", "text/xml; charset=utf-8".into());
        let headers = vec![content_type, ("soapaction", format!(r#""{action}""#))];
        ("http://schemas.xmlsoap.org/soap/envelope/", ENCODING, headers)
    };
    let mut writer = Writer { types, is_encoded: operation.is_encoded, xml: String::new() };
    writer.parts(&operation.input, parameters)?;
    let mut content = writer.xml;
    if let Some(namespace) = operation.rpc_namespace {
        let style = format!(r#" env:encodingStyle="{encoding}""#);
        let style = if operation.is_encoded { &style } else { "" };
        let (name, namespace) = (operation.name, escape(namespace));
        content = format!(r#"<op:{name} xmlns:op="{namespace}"{style}>{content}</op:{name}>"#);
    }
    let body = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<env:Envelope xmlns:env="{envelope}" xmlns:enc="{encoding}" xmlns:xsd="{XSD}" xmlns:xsi="{XSI}"><env:Body>{content}</env:Body></env:Envelope>"#
    );
    Ok(Request { post: Some(Post { headers, body }), ..operation.endpoint.clone() })
}

struct Writer<'a, 't> {
    types: &'t Types<'a>,
    is_encoded: bool,
    xml: String,
}

impl<'a> Writer<'a, '_> {
    /// The parameters are the content of a sole part, or else the parts by name or position.
    fn parts(&mut self, parts: &[Member<'a>], parameters: &Value) -> Result<()> {
        let nothing = Value::Map(Box::default());
        if let [sole] = parts {
            let shape = self.types.shape(sole.ty);
            let names_part = within(parameters, sole.name).is_some()
                && shape.members.iter().all(|member| member.name != sole.name);
            let is_complex = matches!(sole.ty, Type::Complex(_) | Type::Builtin("Array"));
            match parameters {
                Value::Null if is_complex => return self.element(sole, &nothing),
                Value::List(_) | Value::Map(_) if names_part || !is_complex => {}
                _ => return self.element(sole, parameters),
            }
        }
        for (position, part) in parts.iter().enumerate() {
            let value = match parameters {
                Value::List(list) => list.get(position),
                _ => within(parameters, part.name),
            };
            self.element(part, value.unwrap_or(&Value::Null))?;
        }
        Ok(())
    }

    fn element(&mut self, member: &Member<'a>, value: &Value) -> Result<()> {
        let shape = self.types.shape(member.ty);
        let (tag, declaration) = prefixed("n", member.namespace, member.name);
        self.xml += &format!("<{tag}{declaration}");
        if self.is_encoded && !value.is_null() {
            self.xml += &type_attribute("xsi:type", "t", member.ty, "");
        }
        for attribute in shape.members.iter().filter(|member| member.is_attribute) {
            if let Some(value) = within(value, attribute.name) {
                self.xml += &format!(r#" {}="{}""#, attribute.name, text(attribute, value)?);
            }
        }
        match (
            value,
            shape.items.or(matches!(member.ty, Type::Builtin("Array")).then_some(Type::Unknown)),
        ) {
            (Value::Null, _) => self.xml += r#" xsi:nil="true">"#,
            (Value::List(items), Some(ty)) => {
                self.xml +=
                    &type_attribute("enc:arrayType", "i", ty, &format!("[{}]", items.len()));
                self.xml.push('>');
                self.repeat(&Member { name: "item", ty, ..Member::default() }, items)?;
            }
            (Value::List(_) | Value::Map(_), _) if matches!(member.ty, Type::Complex(_)) => {
                self.xml.push('>');
                self.members(&shape.members, value)?;
            }
            _ => self.xml += &format!(">{}", text(member, value)?),
        }
        self.xml += &format!("</{tag}>");
        Ok(())
    }

    fn members(&mut self, members: &[Member<'a>], parent: &Value) -> Result<()> {
        let elements: Vec<_> = members.iter().filter(|member| !member.is_attribute).collect();
        for member in &elements {
            // A list given for a type like `ArrayOfString` is the content of its only member.
            let listed = matches!(parent, Value::List(_)) && elements.len() == 1;
            match within(parent, member.name).or(listed.then_some(parent)) {
                Some(Value::List(items)) if !takes_list(member) => self.repeat(member, items)?,
                Some(value) => self.element(member, value)?,
                None if !member.is_required => {}
                None if member.is_nillable => self.element(member, &Value::Null)?,
                None => return Err(Error::fatal(format!("`parameters` lacks `{}`", member.name))),
            }
        }
        if let Some(content) = within(parent, "_") {
            self.xml += &escape(content.to_string());
        }
        Ok(())
    }

    fn repeat(&mut self, member: &Member<'a>, items: &[Value]) -> Result<()> {
        items.iter().try_for_each(|item| self.element(member, item))
    }
}

/// Whether a list is the content of one such element, and not several of them.
fn takes_list(member: &Member<'_>) -> bool {
    !member.is_repeated && matches!(member.ty, Type::Complex(_) | Type::Builtin("Array"))
}

fn within<'v>(parent: &'v Value, name: &str) -> Option<&'v Value> {
    match parent {
        Value::Map(map) => map.get(name).filter(|value| !value.is_null()),
        _ => None,
    }
}

/// A name as it is written, and the declaration that its prefix needs.
fn prefixed(prefix: &str, namespace: &str, name: &str) -> (String, String) {
    match namespace {
        "" => (name.into(), String::new()),
        _ => (format!("{prefix}:{name}"), format!(r#" xmlns:{prefix}="{}""#, escape(namespace))),
    }
}

fn type_attribute(attribute: &str, prefix: &str, ty: Type<'_>, suffix: &str) -> String {
    let (name, declaration) = match ty {
        Type::Builtin("Array") => ("enc:Array".into(), String::new()),
        Type::Builtin(name) => (format!("xsd:{name}"), String::new()),
        Type::Complex(node) if let Some(name) = node.attribute("name") => {
            prefixed(prefix, target_namespace(node), name)
        }
        _ => ("xsd:anyType".into(), String::new()),
    };
    format!(r#"{declaration} {attribute}="{name}{suffix}""#)
}

fn text(member: &Member<'_>, value: &Value) -> Result<String> {
    Ok(match (member.ty, value) {
        (_, Value::List(_) | Value::Map(_)) => {
            return Err(Error::fatal(format!("the parameter `{}` must be one value", member.name)));
        }
        (Type::Builtin("base64Binary"), _) => BASE64_STANDARD.encode(value.to_string()),
        (Type::Builtin("hexBinary"), _) => const_hex::encode_upper(value.to_string()),
        // YAML turns an unquoted date into a Unix time.
        (Type::Builtin(ty @ ("date" | "dateTime")), Value::Int(seconds)) => {
            let moment = jiff::Timestamp::from_second(*seconds)
                .map_err(|at| Error::fatal(at.to_string()))?;
            if ty == "date" { moment.strftime("%F").to_string() } else { moment.to_string() }
        }
        _ => escape(value.to_string()).into(),
    })
}
