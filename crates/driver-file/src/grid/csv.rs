//! CSV and TSV.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use mig_core::{Error, Fetched, Origin, Result, Text};
use mig_fetch_file::Compression;
use mig_format_csv::{CsvReader, DELIMITERS, Dialect, NULL_ROW_CELL, Record, quotes_name};
use mig_text::UTF_8;

use super::header::{Header, Line, SAMPLED_LINES};
use super::{Form, Grid, Visitor};
use crate::location::Location;

const SAMPLED_BYTES: usize = 4 << 20;
const SMALLEST_PIECE: u64 = 1 << 20;
const MOST_PIECES: u64 = 8;
const HEAD_BYTES: u64 = 512 << 10;
/// In a smaller file, a look at every row costs too little to risk a wrong guess.
const SMALLEST_GUESSED: u64 = 8 * HEAD_BYTES;

#[derive(Clone)]
pub(crate) struct CsvGrid {
    location: Location,
    pub dialect: Dialect,
    header: Header,
    style: Style,
    /// The bytes to read, if this is a piece of the file.
    piece: Option<Range<u64>>,
}

/// The habits that the first line shows.
#[derive(Clone, Copy, Default)]
struct Style {
    /// Quotes stand also where they are not needed, so they do not mark text.
    quotes_freely: bool,
    /// A space follows each delimiter.
    is_padded: bool,
}

impl Style {
    fn of(header: Record<'_>) -> Self {
        let names = || header.cells().take(header.filled_width());
        let mut bare = names().skip(1).filter(|cell| !cell.is_quoted()).peekable();
        Self {
            quotes_freely: names().any(|cell| cell.is_quoted() && !quotes_name(&cell.text())),
            is_padded: bare.peek().is_some() && bare.all(|cell| cell.text().starts_with(' ')),
        }
    }
}

/// The first lines, as one delimiter splits them.
struct Sample {
    dialect: Dialect,
    lines: Vec<Line>,
    styles: Vec<Style>,
    outcome: Result<()>,
}

impl Sample {
    fn take(location: &Location, delimiter: u8) -> Result<Self> {
        let options = &location.options;
        let (quote, encoding) = (options.quote.unwrap_or(b'"'), options.encoding.unwrap_or(UTF_8));
        let mut reader = CsvReader::new(location.fetch()?, Dialect { delimiter, quote, encoding })?;
        let dialect = Dialect { delimiter: reader.delimiter(), quote, encoding };
        let mut sample = Self { dialect, lines: Vec::new(), styles: Vec::new(), outcome: Ok(()) };
        sample.outcome = sample.fill(&mut reader, options.header.unwrap_or(0));
        Ok(sample)
    }

    fn fill(&mut self, reader: &mut CsvReader, first_line: u64) -> Result<()> {
        let mut bytes = 0;
        while self.lines.len() < SAMPLED_LINES && bytes < SAMPLED_BYTES {
            let Some(record) = reader.next_filled()? else { break };
            if record.line >= first_line {
                let style = Style::of(record);
                let cells = record
                    .cells()
                    .map(|cell| (cell.text(), cell.is_quoted() && !style.quotes_freely));
                self.lines.push(Line::new(
                    record.line,
                    cells.inspect(|(text, _)| bytes += text.len() + 1),
                ));
                self.styles.push(style);
            }
        }
        Ok(())
    }

    /// Higher if the lines agree better on a number of cells. None if they are not split.
    fn score(&self) -> Option<(bool, usize, usize)> {
        let widths = || self.lines.iter().map(|line| line.cells.len());
        let count = |width| widths().filter(|&other| other == width).count();
        let (count, width) =
            widths().filter(|&width| width > 1).map(|width| (count(width), width)).max()?;
        let fits_first = self.lines[0].cells.len() == width;
        let is_common = count * 2 >= self.lines.len() && count > 1;
        (fits_first || is_common).then_some((fits_first && is_common, count, width))
    }

    fn best(location: &Location, usual: u8) -> Result<Self> {
        let mut best = Self::take(location, location.options.delimiter.unwrap_or(usual))?;
        let others =
            DELIMITERS.map(|other| other as u8).into_iter().filter(|&other| other != usual);
        for other in others.filter(|_| location.options.delimiter.is_none()) {
            let sample = Self::take(location, other)?;
            let [ours, theirs] = [&best, &sample].map(|it| char::from(it.dialect.delimiter));
            if sample.score() > best.score() {
                best = sample;
            } else if sample.score() == best.score() && best.score().is_some() && ours != theirs {
                let cause =
                    format!("{}: the delimiter may be {ours:?} or {theirs:?}", location.name());
                let named = location.with(&format!("delimiter={}", theirs.escape_default()));
                return Err(Error::config(cause).with_hint(format!("say which, as in {named}")));
            }
        }
        Ok(best)
    }
}

impl CsvGrid {
    pub fn open(location: &Location, usual_delimiter: u8) -> Result<Self> {
        let explain = |error| explain(error, location);
        let Sample { dialect, lines, styles, outcome } =
            Sample::best(location, usual_delimiter).map_err(explain)?;
        if lines.iter().take(1).flat_map(|line| &line.cells).any(|(text, _)| text.contains('\0')) {
            let cause = format!("{} is not text in the expected encoding", location.name());
            let hint =
                format!("if it is UTF-16, name it as {}", location.with("encoding=utf-16le"));
            return Err(Error::config(cause).with_hint(hint));
        }
        outcome.map_err(explain)?;
        let header = Header::find(&lines, location)?;
        let style = styles[lines.iter().position(|line| line.number == header.line).unwrap_or(0)];
        Ok(Self { location: location.clone(), dialect, header, style, piece: None })
    }

    /// The column at each position of a line.
    pub fn positions(&self) -> &[Option<usize>] {
        &self.header.columns
    }

    fn fetch(&self) -> Result<Fetched> {
        let Some(piece) = &self.piece else { return self.location.fetch() };
        let mut file = File::open(&self.location.path)?;
        file.seek(SeekFrom::Start(piece.start))?;
        Ok(Fetched::local(self.location.name(), file.take(piece.end - piece.start)))
    }

    #[inline]
    fn visit(&self, record: Record<'_>, visitor: &mut dyn Visitor) -> Result<()> {
        let (filled, width) = (record.filled_width(), self.header.columns.len());
        // In a file of one column, an empty line is how everyone writes null.
        if filled == 0 && width > 1 && self.is_empty_row(record) {
            return Ok(());
        }
        if filled > width || record.cells().len() < width && !self.location.options.pads_short_rows
        {
            visitor.fault(self.misshapen(record.cells().len()));
        } else if record.cells().all(|cell| cell.bare() == Some(NULL_ROW_CELL)) && width > 1 {
            return visitor.end(record.line);
        }
        for (position, (cell, column)) in record.cells().zip(&self.header.columns).enumerate() {
            match *column {
                Some(column) if let Some(text) = cell.bare() => {
                    let unpadded =
                        text.strip_prefix(' ').filter(|_| self.style.is_padded && position > 0);
                    match unpadded.unwrap_or(text) {
                        "" => {}
                        text => self.location.show(visitor, column, text, Form::Bare),
                    }
                }
                Some(column) if visitor.wants(column) => {
                    let text = cell.text();
                    let is_forced = self.style.quotes_freely
                        || memchr::memchr(self.dialect.delimiter, text.as_bytes()).is_some();
                    self.location.show(
                        visitor,
                        column,
                        &text,
                        if is_forced { Form::Bare } else { Form::Text },
                    );
                }
                None if !cell.text().trim().is_empty() => {
                    visitor.fault(self.header.stray(position))
                }
                _ => {}
            }
        }
        visitor.end(record.line)
    }

    fn is_empty_row(&self, record: Record<'_>) -> bool {
        self.style.quotes_freely || !record.cells().any(|cell| cell.is_quoted())
    }

    #[cold]
    fn misshapen(&self, cells: usize) -> Error {
        let width = self.header.columns.len();
        Error::row(format!("the header has {width} cells but the row has {cells}")).with_hint(
            if cells > width {
                "a cell that holds the delimiter must stand in quotes".into()
            } else {
                format!(
                    "to fill it up with nulls, name the file as {}",
                    self.location.with("short_rows=pad")
                )
            },
        )
    }

    /// The file's length, or 0 if it cannot be cut into pieces.
    fn divisible_length(&self) -> u64 {
        let is_plain = Compression::of(&self.location.path) == Compression::None
            && self.dialect.encoding.is_ascii_compatible()
            && self.header.line < SAMPLED_LINES as u64
            && self.piece.is_none();
        self.location.stamp().filter(|_| is_plain).map_or(0, |(length, _)| length)
    }

    /// The offset that follows the next line end. One that falls within quotes leaves the piece
    /// before it with a quote that is never closed, which is an error.
    fn cut_after(&self, offset: u64) -> Result<u64> {
        let mut file = BufReader::new(File::open(&self.location.path)?);
        Ok(file.seek(SeekFrom::Start(offset))? + file.skip_until(b'\n')? as u64)
    }

    fn cuts(&self, length: u64) -> Result<Vec<u64>> {
        let threads = std::thread::available_parallelism()?.get() as u64;
        let count = (length / SMALLEST_PIECE).min(threads).min(MOST_PIECES);
        (1..count).map(|index| self.cut_after(length / count * index)).collect()
    }

    fn piece(&self, bytes: Range<u64>) -> Box<dyn Grid> {
        Box::new(Self { piece: Some(bytes), ..self.clone() })
    }
}

impl Grid for CsvGrid {
    fn origin(&self) -> Origin {
        Origin { name: self.location.name(), unit: "line" }
    }

    fn names(&self) -> Option<Vec<Text>> {
        Some(self.header.names.clone())
    }

    fn remark(&self) -> Option<String> {
        self.header.remark.clone()
    }

    fn suggests_decimal_commas(&self) -> bool {
        matches!(self.dialect.delimiter, b';' | b'\t')
    }

    fn walk(&self, visitor: &mut dyn Visitor) -> Result<()> {
        let fetched = self.fetch()?;
        visitor.start(fetched.meter.clone());
        let explain = |error| explain(error, &self.location);
        let mut reader = CsvReader::new(fetched, self.dialect).map_err(explain)?;
        let is_later_piece = self.piece.as_ref().is_some_and(|piece| piece.start > 0);
        while let Some(record) = reader.next_record().map_err(explain)? {
            if record.line > self.header.line || is_later_piece {
                self.visit(record, visitor)?;
            }
        }
        Ok(())
    }

    fn head(&self) -> Option<Box<dyn Grid>> {
        let end = (self.divisible_length() >= SMALLEST_GUESSED).then(|| self.cut_after(HEAD_BYTES));
        Some(self.piece(0..end?.ok()?))
    }

    fn pieces(&self) -> Vec<Box<dyn Grid>> {
        let length = self.divisible_length();
        let cuts = self.cuts(length).unwrap_or_default();
        let ends = cuts.iter().chain(cuts.first().map(|_| &length));
        [0].iter().chain(&cuts).zip(ends).map(|(&start, &end)| self.piece(start..end)).collect()
    }
}

/// The reader's hints speak of a migration's options.
fn explain(error: Error, location: &Location) -> Error {
    let hint = match error.hint() {
        Some(hint) if hint.contains("`encoding`") => {
            format!("name its encoding, as in {}", location.with("encoding=windows-1252"))
        }
        Some(hint) if hint.contains("`delimiter") => {
            format!("name its delimiter, as in {}", location.with("delimiter=;"))
        }
        Some(hint) if hint.contains("quote") => {
            format!(
                "{hint}; if quotes are plain text here, name the file as {}",
                location.with("quote=none")
            )
        }
        _ => return error,
    };
    error.with_hint(hint)
}
