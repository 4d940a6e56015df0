//! Keeps passwords from the page. Each is swapped for a numbered mark, and back on the way in.

use std::sync::LazyLock;

use mig_core::{Error, Result};
use mig_kettle::{Element, Variables, encrypt};
use parking_lot::Mutex;
use regex_lite::{Captures, Regex};

const SECRET: &str = r"(?:pass(?:w(?:or)?d|phrase)|pwd|secret(?:[-_]?key)?|token|api[-_]?key|authorization|cookie|connection_string|[-_.]pass)";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static MARK: LazyLock<Regex> = LazyLock::new(|| regex(r"__withheld_(\d+)__"));
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?i)(?:{SECRET}|^pass)$")));
/// The options that Spoon obfuscates.
static PASSWORD_TAG: LazyLock<Regex> =
    LazyLock::new(|| regex("(?i)(?:password|connection_string)$"));
/// What stands where a secret would, but is none: nothing, a flag, SQL's `?`, or a variable.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"^\s*['"]?(?:Encrypted|[YN?]|(?:Bearer )?\$\{[\w.]+\}|%%[\w.]+%%|__withheld_\d+__)?['"]?\s*$"#,
    )
});
/// Secrets within any text, each as the second group.
static EMBEDDED: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        regex(r"(://[^\s:/@]*:)(\S*)(@)"),
        regex(r"(?i)(;\s*(?:password|pwd)\s*=)(\{(?:[^}]|\}\})*\}|[^;\r\n]*)()"),
        regex(&format!(r#"(?i)({SECRET}=)([^\s&;'"]*)()"#)),
        regex(&format!(
            r#"(?i)((?:{SECRET}["']?\s*[:=]|password|identified by)\s*)('(?:[^'\n]|'')*'|"(?:[^"\\\n]|\\.)*")()"#
        )),
    ]
});
/// A YAML setting with a secret name, and the rest of its line.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r#"(?i)^(.*?(?:{SECRET}|\bauth)["']?\s*:(?:\s+|$))(.*?)(\s*)$"#))
});
/// A line of a map, or of a list of maps.
static KEYED: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(?:-\s*$|(?:-\s+)?[\w-]+:(?:\s|$))"));

#[derive(Default)]
pub struct Vault(Mutex<Vec<String>>);

impl Vault {
    fn mark(&self, secret: &str) -> String {
        if HARMLESS.is_match(secret) { secret.into() } else { self.keep(secret) }
    }

    /// Equal secrets get different marks, or a guess could be confirmed by saving it.
    fn keep(&self, secret: &str) -> String {
        let mut secrets = self.0.lock();
        secrets.push(secret.into());
        format!("__withheld_{}__", secrets.len())
    }

    fn mark_second(&self, pattern: &Regex, text: &str) -> String {
        pattern
            .replace_all(text, |parts: &Captures<'_>| {
                format!("{}{}{}", &parts[1], self.mark(&parts[2]), &parts[3])
            })
            .into()
    }

    /// What only looks like a mark is kept too, so that it comes back as it was.
    fn withhold_embedded(&self, text: &str) -> String {
        let text = MARK.replace_all(text, |found: &Captures<'_>| self.keep(&found[0])).into_owned();
        EMBEDDED.iter().fold(text, |text, pattern| self.mark_second(pattern, &text))
    }

    fn withhold(&self, text: &str, is_secret: bool) -> String {
        let text = self.withhold_embedded(text);
        if is_secret { self.mark(&text) } else { text }
    }

    /// Every line stays where it is, so that errors point at the right one.
    pub fn withhold_yaml(&self, text: &str) -> String {
        let indent = |line: &str| line.len() - line.trim_start().len();
        // The indent of a secret setting whose value may go on below it, and whether that is a block.
        let mut open: Option<(usize, bool)> = None;
        let withhold = |line: &str| {
            let goes_on = |&(depth, is_block): &(usize, bool)| {
                let is_inside = indent(line) > depth
                    || (indent(line) == depth && line.trim_start().starts_with('-'));
                line.trim().is_empty() || (is_inside && (is_block || !KEYED.is_match(line)))
            };
            open = open.filter(goes_on);
            if open.is_some() {
                return line.replacen(line.trim(), &self.mark(line.trim()), 1);
            }
            let line = self.withhold_embedded(line);
            let Some(parts) = SETTING.captures(&line) else { return line };
            let is_block = parts[2].starts_with(['|', '>']);
            open = Some((indent(&line), is_block));
            if is_block { line } else { self.mark_second(&SETTING, &line) }
        };
        text.split_inclusive('\n').map(withhold).collect()
    }

    pub fn withhold_tree(&self, element: &mut Element) {
        // A parameter, a variable, a header or a connection's option is a name beside a value.
        let names_secret = ["name", "code", "variable_name", "header"]
            .iter()
            .any(|tag| SECRET_NAME.is_match(element.text_at(tag)));
        for child in &mut element.children {
            let is_value = ["attribute", "default_value", "value", "variable_value", "nullif"]
                .contains(&child.name.as_str());
            let is_secret = SECRET_NAME.is_match(&child.name) || (names_secret && is_value);
            child.text = self.withhold(&child.text, is_secret);
            for (name, value) in &mut child.attributes {
                *value = self.withhold(value, SECRET_NAME.is_match(name));
            }
            self.withhold_tree(child);
        }
    }

    pub fn restore(&self, text: &str) -> Result<String> {
        restore_from(&self.0.lock(), text)
    }

    /// A password that has no mark was typed in the page, and is stored as Spoon would.
    pub fn restore_tree(&self, element: &mut Element, variables: &Variables) -> Result<()> {
        let is_typed = PASSWORD_TAG.is_match(&element.name)
            && !HARMLESS.is_match(&element.text)
            && !element.text.starts_with("Encrypted ");
        let text = self.restore(&element.text)?;
        element.text = if is_typed { encrypt(&text, variables) } else { text };
        element
            .attributes
            .iter_mut()
            .try_for_each(|it| self.restore(&it.1).map(|value| it.1 = value))?;
        element.children.iter_mut().try_for_each(|child| self.restore_tree(child, variables))
    }
}

/// A secret may hold the marks of earlier ones.
fn restore_from(secrets: &[String], text: &str) -> Result<String> {
    let (mut restored, mut done) = (String::new(), 0);
    for found in MARK.captures_iter(text) {
        let index = found[1]
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1))
            .filter(|index| *index < secrets.len());
        let index =
            index.ok_or_else(|| Error::config(format!("{} stands for no password", &found[0])))?;
        let (secret, range) = (&secrets[index], found.get(0).expect("it matched").range());
        let is_literal = MARK.find(secret).is_some_and(|mark| mark.len() == secret.len());
        restored += &text[done..range.start];
        restored +=
            &if is_literal { secret.clone() } else { restore_from(&secrets[..index], secret)? };
        done = range.end;
    }
    Ok(restored + &text[done..])
}

#[cfg(test)]
mod tests {
    use mig_spec_kettle::KettleFile;

    use super::*;

    #[track_caller]
    fn check(shown: &str) {
        assert!(!shown.contains("hunter") && shown.contains("kept"), "{shown}");
    }

    #[test]
    fn yaml_comes_back_whole() {
        for yaml in [
            "password: hunter 2\nid: kept",
            "password: hunter\r\nid: kept\r\n",
            "a: {username: kept, password: hunter}",
            "# client_secret: 'hunter'\nid: kept",
            "password: |\n  a: hunter\n\n  hunter\nid: kept",
            "password:\n  hunter\nid: kept",
            "auth:\n- ann\n- hunter\nid: kept",
            "auth:\n  user: kept\n  password: hunter",
            "Authorization: Bearer hunter\nid: kept",
            "url: https://ann:hunter@kept/?api_key=hunter&a=1",
            "db: mssql://kept;Password=a hunter;x=1",
            "password: ${kept}",
            "id: kept __withheld_9__\npassword: hunter__withheld_1__",
        ] {
            let vault = Vault::default();
            let shown = vault.withhold_yaml(yaml);
            check(&shown);
            assert_eq!(shown.lines().count(), yaml.lines().count());
            assert_eq!(vault.restore(&shown).unwrap(), yaml);
        }
    }

    #[test]
    fn trees_come_back_whole() {
        for xml in [
            "<password>hunter</password><name>kept</name>",
            "<password>Encrypted hunter</password><password>${kept}</password>",
            "<httpPassword>${A}hunter</httpPassword><password_field>kept</password_field>",
            "<a><code>EXTRA_OPTION_MYSQL.password</code><attribute>hunter</attribute></a><b>kept</b>",
            "<parameter><name>kept_PASSWORD</name><default_value>hunter</default_value></parameter>",
            "<attribute>jdbc:sqlserver://kept;password={a;hunter}</attribute>",
            "<sql>CREATE USER kept PASSWORD 'hunter'</sql><a token='hunter'/>",
            "<connection_string>mongodb://ann:hunter@h</connection_string><!-- kept pwd=hunter -->",
        ] {
            let file = KettleFile::parse("a.kjb".as_ref(), &format!("<job>{xml}</job>")).unwrap();
            let (vault, mut tree) = (Vault::default(), file.tree.clone());
            vault.withhold_tree(&mut tree);
            check(&serde_json::to_string(&tree).unwrap());
            vault.restore_tree(&mut tree, &Variables::default()).unwrap();
            assert_eq!(tree, file.tree);
        }
    }
}
