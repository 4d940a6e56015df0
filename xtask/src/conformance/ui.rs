//! Opens and saves each real Kettle file as the page does. None is run or previewed.

use std::fs;
use std::path::Path;

use anyhow::{Error, Result, ensure};
use mig_testkit::{Sandbox, Ui, built};
use serde_json::{Value, json};

use super::Results;
use crate::workspace::shared;

pub fn round_trips() -> Result<Results> {
    let (corpus, site) = (shared("kettle/corpus")?, Sandbox::new(built("mig")));
    let mut names = Vec::new();
    for path in mig_app::kettle_files(&corpus) {
        let name = path.strip_prefix(&corpus)?.to_string_lossy().replace('\\', "/");
        site.write(&name, fs::read(&path)?);
        names.push(name);
    }
    let ui = Ui::start(&site);
    let mut results = Results::new();
    for name in names {
        let failure = round_trip(&ui, &site.path().join(&name), &name).err();
        // A file that is not XML cannot be opened, and `mig check` refuses it too.
        if failure.is_none() || site.command(&["check", &name]).output()?.status.success() {
            results.insert(name, failure.map(|error| error.to_string()));
        } else {
            println!("not opened: {name}");
        }
    }
    Ok(results)
}

fn round_trip(ui: &Ui, path: &Path, name: &str) -> Result<()> {
    let call = |name, body| ui.call(name, body).map_err(Error::msg);
    let open = || {
        let mut draft = call("kettle/open", json!({"path": name}))?;
        draft["path"] = name.into();
        let problems = call("kettle/check", draft.clone())?;
        let messages: Value =
            problems.as_array().into_iter().flatten().map(|it| it["message"].clone()).collect();
        anyhow::Ok((draft, messages))
    };
    let ((draft, problems), before) = (open()?, content(path)?);
    let shown = draft.to_string();
    let mut passwords = before.iter().filter_map(|line| line.split_once("assword> Encrypted "));
    ensure!(
        passwords.all(|(_, it)| it.is_empty() || !shown.contains(it)),
        "a password reached the page"
    );
    call("kettle/save", draft)?;
    let after = content(path)?;
    ensure!(
        before == after,
        "it changed at {:?}",
        before.iter().zip(&after).find(|pair| pair.0 != pair.1)
    );
    ensure!(open()?.1 == problems, "its problems changed");
    Ok(())
}

/// Every node with its depth, as a parser other than the product's reads them. Only the white space
/// between elements is left out.
fn content(path: &Path) -> Result<Vec<String>> {
    let text = fs::read_to_string(path)?;
    let document = roxmltree::Document::parse(&text)?;
    let line = |node: roxmltree::Node<'_, '_>| {
        let attributes: Vec<_> = node.attributes().map(|it| (it.name(), it.value())).collect();
        let is_indent =
            |text: &&str| node.children().any(|it| it.is_element()) && text.trim().is_empty();
        let texts =
            node.children().filter(|it| it.is_text()).chain(node.is_comment().then_some(node));
        let text: String =
            texts.filter_map(|it| it.text()).filter(|text| !is_indent(text)).collect();
        format!("{} {attributes:?} <{}> {text}", node.ancestors().count(), node.tag_name().name())
    };
    Ok(document.descendants().filter(|node| !node.is_text()).map(line).collect())
}
