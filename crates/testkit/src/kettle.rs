//! Kettle's files, from a short notation.
//!
//! Each line is one of these. One that is indented continues the last.
//!
//! ```text
//! @db: POSTGRESQL server=localhost      a connection, with its elements
//! s: SortRows fields{field{name=id ascending}}      a step or an entry; a bare name holds `Y`
//! a: rows id:Integer,name 1,'x y' 2,    a data grid
//! a > s > t      hops; in a job, `>` follows success, `!>` failure and `=>` both
//! s !> e         an error hop
//! +unique_connections      elements of the file's header
//! ```

/// Splits at spaces and braces, except between backticks or single quotes.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for c in text.chars() {
        match (c, quote) {
            ('\'' | '`', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (' ' | '\n', None) => words.push(String::new()),
            ('{' | '}', None) => words.extend([format!("\0{c}"), String::new()]),
            _ => words.last_mut().expect("there is one from the start").push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", text.replace('&', "&amp;").replace('<', "&lt;"))
}

fn elements(words: &[String]) -> String {
    let (mut xml, mut open) = (String::new(), Vec::new());
    for (at, word) in words.iter().enumerate().filter(|it| it.1 != "\0{") {
        xml += &match word.split_once('=') {
            _ if word == "\0}" => format!("</{}>", open.pop().expect("the braces match")),
            _ if words.get(at + 1).is_some_and(|next| next == "\0{") => {
                open.push(word);
                format!("<{word}>")
            }
            Some((name, text)) => element(name, text),
            None => element(word, "Y"),
        };
    }
    xml
}

fn grid(words: &[String]) -> String {
    let field = |it: &str| {
        let (name, kind) = it.split_once(':').unwrap_or((it, "String"));
        let mask = if kind == "Date" { "yyyy-MM-dd" } else { "" };
        format!("<field><name>{name}</name><type>{kind}</type><format>{mask}</format></field>")
    };
    let line = |it: &String| {
        format!(
            "<line>{}</line>",
            it.split(',').map(|item| element("item", item)).collect::<String>()
        )
    };
    let (fields, lines): (String, String) =
        (words[0].split(',').map(field).collect(), words[1..].iter().map(line).collect());
    format!("<type>DataGrid</type><fields>{fields}</fields><data>{lines}</data>")
}

#[derive(Default)]
struct Parts {
    header: String,
    connections: String,
    nodes: Vec<String>,
    /// From, the arrow, to.
    hops: Vec<[String; 3]>,
}

fn parts(notation: &str) -> Parts {
    let mut parts = Parts::default();
    for line in notation.replace("\n ", " ").lines().map(str::trim).filter(|it| !it.is_empty()) {
        let all = words(line.trim_start_matches(['+', '@']));
        let Some(name) = all[0].strip_suffix(':') else {
            if line.starts_with('+') {
                parts.header += &elements(&all);
            } else {
                parts.hops.extend(all.array_windows().step_by(2).cloned());
            }
            continue;
        };
        let body = if all[1] == "rows" {
            grid(&all[2..])
        } else {
            element("type", &all[1]) + &elements(&all[2..])
        };
        match element("name", name) + &body {
            xml if line.starts_with('@') => {
                parts.connections += &format!("<connection>{xml}</connection>\n")
            }
            xml => parts.nodes.push(xml),
        }
    }
    parts
}

/// The text of a transformation.
pub fn ktr(notation: &str) -> String {
    let Parts { header, connections, nodes, hops } = parts(notation);
    let steps: String = nodes.iter().map(|it| format!("<step>{it}</step>\n")).collect();
    let hop = |[from, _, to]: &[String; 3]| {
        format!("<hop><from>{from}</from><to>{to}</to><enabled>Y</enabled></hop>\n")
    };
    let handler = |[from, _, to]: &[String; 3]| {
        format!(
            "<error><source_step>{from}</source_step><target_step>{to}</target_step><is_enabled>Y</is_enabled></error>"
        )
    };
    let (order, handlers): (String, String) = (
        hops.iter().map(hop).collect(),
        hops.iter().filter(|it| it[1] == "!>").map(handler).collect(),
    );
    format!(
        "<transformation>\n<info>{header}</info>\n{connections}<order>{order}</order>\n{steps}\
         <step_error_handling>{handlers}</step_error_handling></transformation>"
    )
}

/// The text of a job, which has an entry `start`.
pub fn kjb(notation: &str) -> String {
    let Parts { header, connections, nodes, hops } = parts(notation);
    let entries: String = nodes.iter().map(|it| format!("<entry>{it}</entry>\n")).collect();
    let hop = |[from, arrow, to]: &[String; 3]| {
        let [success, always] = [arrow != "!>", arrow == "=>"].map(|it| if it { "Y" } else { "N" });
        format!(
            "<hop><from>{from}</from><to>{to}</to><enabled>Y</enabled><evaluation>{success}</evaluation>\
             <unconditional>{always}</unconditional></hop>\n"
        )
    };
    format!(
        "<job>{header}\n{connections}<entries><entry><name>start</name><type>SPECIAL</type><start>Y</start></entry>\n\
         {entries}</entries><hops>{}</hops></job>",
        hops.iter().map(hop).collect::<String>()
    )
}
