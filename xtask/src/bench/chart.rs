//! Draws the figures: a line for each table, and on it a dot for each job's ratio.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::report::{Figure, kept, rounded};
use crate::workspace::root;

const WIDTH: usize = 960;
const LINE: usize = 24;
const TOP: usize = 64;
/// The axis runs from 1/16 to 32, with this many pixels to a doubling.
const DOUBLING: f64 = 46.0;
const LEFT: f64 = 250.0;

/// Writes `docs/performance.svg` from the figures at scale 1.
pub fn draw() -> Result<()> {
    let mut tables = BTreeMap::<String, Vec<Figure>>::new();
    for figure in kept()?.into_iter().filter(|figure| figure.scale == 1.0) {
        tables.entry(figure.table.clone()).or_default().push(figure);
    }
    ensure!(!tables.is_empty(), "there are no figures at scale 1; run `cargo xtask bench` first");
    let bottom = TOP + LINE * tables.len();
    let grid: String = (-4..=5).map(|power| grid_line(power, bottom)).collect();
    let lines = tables.iter().zip((TOP + LINE / 2..).step_by(LINE));
    let lines: String = lines.map(|((title, figures), y)| line(title, figures, y)).collect();
    let (height, right) = (bottom + 12, x(32.0) + 14.0);
    // It brings its own background, as an image cannot know the colour of its page.
    let svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="{WIDTH}" height="{height}" rx="8" fill="#f6f8fa"/>
<text x="16" y="26" font-size="15" font-weight="bold">Each job's time as a multiple of its peer's or its limit's (lower is better)</text>
<text x="{right}" y="{}" font-weight="bold">the worst</text>
{grid}{lines}</svg>
"##,
        TOP - 8
    );
    Ok(std::fs::write(root().join("docs/performance.svg"), svg)?)
}

fn x(ratio: f64) -> f64 {
    (LEFT + (ratio.log2().clamp(-4.0, 5.0) + 4.0) * DOUBLING).round()
}

fn grid_line(power: i32, bottom: usize) -> String {
    let label = format!("{}{}", if power < 0 { "1/" } else { "" }, 1 << power.abs());
    let (x, colour) = (x(2_f64.powi(power)), if power == 0 { "#1f2328" } else { "#d0d7de" });
    format!(
        "<path d=\"M{x} {TOP}V{bottom}\" stroke=\"{colour}\"/><text x=\"{x}\" y=\"{}\" text-anchor=\"middle\">{label}</text>\n",
        TOP - 8
    )
}

fn line(title: &str, figures: &[Figure], y: usize) -> String {
    let dot = |figure: &Figure| format!(r#"<circle cx="{}" cy="{y}" r="5"/>"#, x(figure.ratio()));
    let worst = figures.iter().max_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    let worst = worst.map_or(String::new(), |it| format!("{} {}", rounded(it.ratio()), it.job));
    format!(
        "{}<g fill=\"#0969da\" fill-opacity=\".55\">{}</g>{}\n",
        label(16.0, y, title),
        figures.iter().map(dot).collect::<String>(),
        label(x(32.0) + 14.0, y, &worst)
    )
}

fn label(x: f64, y: usize, text: &str) -> String {
    const ROOM: usize = 40;
    let mut text = text.replace('`', "");
    if let Some((end, _)) = text.char_indices().nth(ROOM) {
        text.replace_range(end.., "…");
    }
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x}" y="{}">{text}</text>"#, y + 4)
}
