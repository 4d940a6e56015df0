//! An error with the line that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use mig_core::{Error, redact};

/// The most that is shown of a line, around the place.
const CONTEXT_BYTES: usize = 400;

/// Whether a problem prevents a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// An error as a compiler would show it, without the secrets on its line.
pub fn render(severity: Severity, error: &Error, colour: bool) -> String {
    let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(error.message()));
    if let Some(place) = error.place().filter(|place| !place.document.text.is_empty()) {
        let (line, span) = place.excerpt();
        let shown = redact(line);
        let shown = shown[..shown.floor_char_boundary(span.start + CONTEXT_BYTES)].to_owned();
        let within = |offset| shown.floor_char_boundary(offset);
        let marked = AnnotationKind::Primary.span(within(span.start)..within(span.end));
        let path = place.document.path.display().to_string();
        group = group
            .element(Snippet::source(shown).line_start(place.line()).path(path).annotation(marked));
    }
    let group = group.elements(error.hint().map(|hint| Level::HELP.message(hint)));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
