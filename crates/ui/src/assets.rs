//! The page's files, which are part of the program.

macro_rules! embedded {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../web/", $name))),)*] };
}

const FILES: &[(&str, &str)] = embedded![
    "index.html",
    "icon.svg",
    "css/base.css",
    "css/designer.css",
    "css/migrations.css",
    "api.js",
    "history.js",
    "main.js",
    "lib/chart.js",
    "lib/dom.js",
    "lib/icons.js",
    "lib/overlay.js",
    "lib/watch.js",
    "lib/widgets.js",
    "kettle/actions.js",
    "kettle/canvas.js",
    "kettle/connections.js",
    "kettle/designer.js",
    "kettle/dialogs.js",
    "kettle/fill.js",
    "kettle/form.js",
    "kettle/gestures.js",
    "kettle/lines.js",
    "kettle/lists.js",
    "kettle/marks.js",
    "kettle/model.js",
    "kettle/palette.js",
    "kettle/results.js",
    "kettle/templates.js",
    "kettle/tree.js",
    "migrations/actions.js",
    "migrations/detail.js",
    "migrations/editor.js",
    "migrations/graph.js",
    "migrations/messages.js",
    "migrations/overview.js",
    "migrations/trace.js",
];

/// The media type and the text of the file at this path.
pub fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path.is_empty() { "index.html" } else { path };
    let (name, text) = FILES.iter().find(|file| file.0 == wanted)?;
    let media_type = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, text))
}
