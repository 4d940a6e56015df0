//! The manual points only at what exists.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn files(ending: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let is_ours = |entry: &walkdir::DirEntry| {
        !["target", "node_modules", ".git"].iter().any(|name| entry.file_name() == *name)
    };
    let all = walkdir::WalkDir::new(root).into_iter().filter_entry(is_ours);
    let paths = all.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == ending)).collect()
}

/// A page without its blocks and spans of code.
fn prose(page: &Path) -> String {
    let text: String = read_to_string(page).unwrap().split("```").step_by(2).collect();
    text.split('`').step_by(2).collect()
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn every_link_leads_somewhere() {
    let mut checked = 0;
    for page in files("md") {
        let text = prose(&page);
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(target.exists() && (wanted.is_empty() || has_heading()), "{link} in {page:?}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn every_test_that_holds_a_guarantee_exists() {
    let code: String = files("rs").iter().map(|file| read_to_string(file).unwrap()).collect();
    let spans = include_str!("../../docs/reliability.md").split('`').skip(1).step_by(2);
    let is_test = |span: &&str| {
        span.matches('_').count() > 2
            && span.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
    };
    let names: Vec<_> = spans.filter(is_test).collect();
    assert!(names.len() > 40);
    for name in names {
        assert!(code.contains(&format!("fn {name}(")), "there is no test {name}");
    }
}
