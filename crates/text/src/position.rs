use std::fmt;

/// A place in a text whose lines end in LF, CRLF or CR.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Position {
    lines: u64,
    characters: u64,
    /// Whether the last character was a CR, whose LF may come with the next piece.
    after_return: bool,
}

impl Position {
    /// Moves past `text`.
    pub(crate) fn pass(&mut self, text: &str) {
        let bytes = text.as_bytes();
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let after_return = if at == 0 { self.after_return } else { bytes[at - 1] == b'\r' };
            self.lines += u64::from(bytes[at] == b'\r' || !after_return);
            self.characters = 0;
            line_start = at + 1;
        }
        self.characters += text[line_start..].chars().count() as u64;
        self.after_return = bytes.last().map_or(self.after_return, |&last| last == b'\r');
    }

    pub(crate) fn line(self) -> u64 {
        self.lines + 1
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line(), self.characters + 1)
    }
}
