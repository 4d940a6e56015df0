//! What is special about each HTML element. The rules for closing are those of libxml2 2.9, which
//! is PHP's parser, as found by giving it every pair of tags.

use crate::Syntax;

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Whether it has no content and no end tag.
pub(crate) fn is_void(name: &str) -> bool {
    matches!(
        name,
        "area"
            | "base"
            | "basefont"
            | "br"
            | "col"
            | "embed"
            | "frame"
            | "hr"
            | "img"
            | "input"
            | "link"
            | "meta"
            | "param"
            | "source"
            | "track"
            | "wbr"
    )
}

/// Whether its text holds neither tags nor entities.
pub(crate) fn is_raw(name: &str) -> bool {
    matches!(name, "script" | "style")
}

pub(crate) fn belongs_in_head(name: &str) -> bool {
    lists("base link meta script style title", name)
}

/// Whether this attribute, written without a value, gets its own name as one.
pub(crate) fn is_flag(attribute: &str) -> bool {
    let flags = "checked compact declare defer disabled ismap multiple nohref noresize noshade \
                 nowrap readonly selected";
    lists(flags, attribute)
}

/// Whether the start tag `new` closes `open`, the innermost open element.
pub(crate) fn closes(new: &str, open: &str, syntax: Syntax) -> bool {
    let closers = match open {
        "p" if syntax == Syntax::Html5 && lists(HTML5_BLOCKS, new) => return true,
        "p" => {
            "address blockquote caption center col colgroup dd dir div dl dt fieldset form h1 h2 h3 \
             h4 h5 h6 hr li listing menu ol p pre table tbody td tfoot th title tr ul xmp"
        }
        "li" => "li",
        "dd" | "dt" if syntax == Syntax::Html5 => "dd dt",
        "dd" => "dt",
        "dt" => "dd dl",
        "option" => "optgroup option",
        "caption" => "col colgroup tbody tfoot thead tr",
        "colgroup" => "colgroup tbody tfoot thead tr",
        "thead" | "tbody" => "tbody tfoot",
        "tfoot" => "tbody",
        "tr" => "tbody tfoot tr",
        "td" | "th" => "tbody td tfoot th tr",
        _ if syntax == Syntax::Html5 => return false,
        "a" => "a fieldset table td th",
        "b" | "i" => "center p td th",
        "big" | "s" | "small" | "strike" | "tt" => "p",
        "font" => "center td th",
        "span" => "td th",
        "u" => "p td th",
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => "fieldset form li p table",
        "address" => "dd dl dt form li ul",
        "dir" | "menu" => "dd dl dt form ul",
        "dl" => "form li",
        "form" => "form",
        "legend" => "fieldset",
        "listing" | "pre" | "xmp" => "dd dl dt fieldset form li table ul",
        "ol" => "form ul",
        "ul" => "address form menu ol pre",
        _ => return false,
    };
    lists(closers, new)
}

const HTML5_BLOCKS: &str = "article aside details figcaption figure footer header main nav section";

/// An end tag closes no element of a higher rank than its own.
pub(crate) fn rank(name: &str) -> u8 {
    match name {
        "div" => 1,
        "td" | "th" => 2,
        "tr" => 3,
        "thead" | "tbody" | "tfoot" => 4,
        "table" => 5,
        "head" | "body" | "html" => 6,
        _ => 0,
    }
}
