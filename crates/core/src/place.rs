//! Positions in the files that users write.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

/// A file's text, kept so that an error can show the line it is about.
#[derive(Default)]
pub struct Document {
    /// The path to show.
    pub path: PathBuf,
    /// The whole text.
    pub text: String,
}

/// A stretch of a [`Document`]. Shown as `path:line:column`.
#[derive(Clone, Default)]
pub struct Place {
    /// The file.
    pub document: Arc<Document>,
    /// Byte offsets into its text.
    pub span: Range<usize>,
}

impl Place {
    fn before(&self) -> &str {
        let text = &self.document.text;
        &text[..text.floor_char_boundary(self.span.start)]
    }

    fn line_start(&self) -> usize {
        self.before().rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// The line on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.before().matches('\n').count() + 1
    }

    /// The character at which it starts on that line, from 1.
    pub fn column(&self) -> usize {
        self.before()[self.line_start()..].chars().count() + 1
    }

    /// The text of that line, and the part of it that this place covers.
    pub fn excerpt(&self) -> (&str, Range<usize>) {
        let start = self.line_start();
        let line = self.document.text[start..].lines().next().unwrap_or_default();
        let within = |offset: usize| line.floor_char_boundary(offset.saturating_sub(start));
        (line, within(self.span.start)..within(self.span.end))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.document.path.display(), self.line(), self.column())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
