//! Calls of a service that the fetcher only pretends to reach.

use std::io::Cursor;
use std::sync::OnceLock;

use mig_core::{
    Batch, Build, Config, Emitter, Fetched, Fetcher, Page, Parser, Place, Registry, Request,
    Result, Value,
};
use serde_json::{Value as Json, json};

struct Service {
    answer: String,
    received: OnceLock<String>,
}

impl Fetcher for Service {
    fn send(&self, request: &Request) -> Result<Fetched> {
        let text = match (request.location.as_str(), &request.post) {
            ("shop.wsdl", None) => include_str!("services/shop.wsdl"),
            ("shop.xsd", None) => include_str!("services/shop.xsd"),
            ("endpoint", Some(post)) => {
                self.received.set(format!("{:?} {}", post.headers, post.body)).unwrap();
                &self.answer
            }
            (other, _) => panic!("{other} was asked for"),
        };
        Ok(Fetched::local(&request.location, Cursor::new(text.to_owned())))
    }

    fn check(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

/// What was sent, and each row as JSON or as its fault.
fn call(mut options: Json, body: &str) -> Result<(String, Vec<String>)> {
    let mut registry = Registry::default();
    mig_format_soap::register(&mut registry);
    mig_format_xml::register(&mut registry);
    options["fields"] =
        ["id", "tag", "green"].iter().map(|name| json!({"name": name, "selector": name})).collect();
    let config = Config::from_value(serde_json::from_value(options).unwrap(), &Place::default());
    let parser = Build::new(&registry).plugin_named::<dyn Parser>("soap", &config)?;
    let answer = format!("<e:Envelope xmlns:e='urn:envelope'><e:Body>{body}</e:Body></e:Envelope>");
    let service = Service { answer, received: OnceLock::new() };
    let mut rows = Vec::new();
    let mut show = |batch: Batch| {
        for row in batch.rows().iter() {
            rows.push(
                row.fault.map_or(Value::List(row.values.into()).to_string(), ToString::to_string),
            );
        }
        Ok(())
    };
    let mut out = Emitter::new(parser.schema().into(), &mut show);
    let (fetched, request) = (service.fetch("shop.wsdl")?, &Request::new("shop.wsdl"));
    parser.parse(Page { fetched, probes: &[], request, fetcher: &service }, &mut out)?;
    out.flush()?;
    drop(out);
    Ok((service.received.into_inner().unwrap(), rows))
}

fn find(response_type: &str, item_selector: &str) -> Json {
    let parameters = json!({"id": [1, 2], "text": "<a&b>"});
    json!({"function": "find", "parameters": parameters, "response_type": response_type, "item_selector": item_selector})
}

#[test]
fn a_document_call_is_ordered_escaped_and_typed_by_the_schema() {
    let body = "<Found><tea green='1'><id>07</id><tag>07</tag><tag>b</tag></tea><tea><id>x</id></tea></Found>";
    let (sent, rows) = call(find("object", "tea"), body).unwrap();
    let content =
        r#"<n:text xmlns:n="urn:shop">&lt;a&amp;b&gt;</n:text><id>1</id><id>2</id></n:Find>"#;
    assert!(sent.contains(content) && sent.contains("application/soap+xml"), "{sent}");
    assert_eq!(rows, [r#"[7,["07","b"],true]"#, r#"`id` holds "x", which is no long"#]);
    assert!(call(find("object", "tea"), "<Found/>").unwrap().1.is_empty());
}

#[test]
fn an_encoded_call_has_typed_parts_and_follows_references() {
    let options = json!({"function": "List", "parameters": {"sizes": [5], "kind": "k"}, "response_type": "array"});
    let body = "<R><return><i href='#a'/><i><id>2</id></i></return></R><multiRef id='a'><id>1</id></multiRef>";
    let (sent, rows) = call(options, body).unwrap();
    for part in
        [r#"xmlns:op="urn:rpc""#, r#"<kind xsi:type="xsd:string">k</kind><sizes "#, "xsd:int[1]"]
    {
        assert!(sent.contains(part), "{sent}");
    }
    assert_eq!(rows, ["[1,null,null]", "[2,null,null]"]);
}

#[test]
fn a_document_in_a_string_is_text_whatever_it_declares() {
    let body = "<Found><r><![CDATA[<?xml version='1.0' encoding='gbk'?><l><t><id>茶</id></t></l>]]></r></Found>";
    assert_eq!(call(find("xml", "t"), body).unwrap().1, [r#"["茶",null,null]"#]);
}

#[test]
fn mistakes_and_faults_are_errors() {
    let bare = |function| json!({"function": function, "response_type": "object"});
    for (options, body, cause) in [
        (bare("Fnd"), "", "did you mean `Find`?"),
        (bare("Find"), "", "`parameters` lacks `text`"),
        (find("object", "Tea"), "<Found><tea><id>1</id></tea></Found>", "has no `Tea`"),
        (
            find("object", "tea"),
            "<e:Fault><Reason><Text>Closed</Text></Reason></e:Fault>",
            "fault: Closed",
        ),
    ] {
        let error = call(options, body).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_long_answer_gives_each_item_once_and_in_order() {
    const COUNT: usize = 16_000;
    let tea = |id| format!("<tea><id>{id}</id>\n<tag>t</tag></tea>\n");
    let teas = |ids: std::ops::Range<usize>| String::from_iter(ids.map(tea));
    let boxes: String = (0..4)
        .map(|at| format!("<box>{}</box><x/>", teas(at * COUNT / 4..(at + 1) * COUNT / 4)))
        .collect();
    let list = json!({"function": "List", "parameters": {"sizes": [5], "kind": "k"}, "response_type": "array"});
    let linked = format!(
        "<R><return>{}<tea href='#a'/></return></R><m id='a'><id>{}</id><tag>t</tag></m>",
        teas(0..COUNT - 1),
        COUNT - 1
    );
    for (options, body) in [
        (find("object", "tea"), format!("<Found>{}</Found>", teas(0..COUNT))),
        (find("object", "box/tea"), format!("<Found><all>{boxes}</all></Found>")),
        (list, linked),
    ] {
        let rows = call(options, &body).unwrap().1.into_iter().map(|row| row.replace('"', ""));
        assert!(rows.eq((0..COUNT).map(|id| format!("[{id},t,null]"))), "{body:.30}");
    }
    let broken = format!("<Found>{}", teas(0..COUNT));
    assert!(call(find("object", "tea"), &broken).is_err());
}
