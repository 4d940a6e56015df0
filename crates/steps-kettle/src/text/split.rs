//! Steps that take text apart.

use mig_core::{Error, Result, Value};
use mig_java::{Flags, Regex};
use mig_kettle::options::{Code, FieldName, Unsupported, Var};
use mig_kettle::{
    Field, FieldSpec, Fields, Format, Kind, Opened, Site, Step, Trim, Variables, options,
};

use crate::fields::Input;
use crate::input::lines::Splitter;

options! {
    pub struct Part {
        /// Field
        field: FieldSpec = "",
        /// Null if
        null_if: String = "nullif",
        /// Default
        default: String = "ifnull",
        /// Trim
        trim: Trim = "trimtype",
    }

    pub struct Labelled {
        /// Part
        part: Part = "",
        /// Take the part that starts with
        label: String = "id",
        /// Remove that start
        drops_label: bool = "idrem",
    }

    pub struct FieldSplitter {
        /// Field to split
        field: FieldName = "splitfield",
        /// Delimiter
        delimiter: Var = "delimiter" new ",",
        /// Enclosure
        enclosure: Var = "enclosure",
        /// New fields
        parts: Vec<Labelled> = "fields/field",
    }

    pub struct SplitToRows {
        /// Field to split
        field: FieldName = "splitfield",
        /// Delimiter
        delimiter: Var = "delimiter" new ";",
        /// It is a regular expression
        is_regex: bool = "delimiter_is_regex",
        /// New field
        name: String = "newfield",
        /// Number the parts
        is_numbered: bool = "rownum",
        /// Number field
        number: Var = "rownum_field",
        /// Start again for each row
        restarts: bool = "resetrownumber" new "Y",
    }

    pub struct RegexEval {
        /// Field
        field: FieldName = "matcher",
        /// Regular expression
        pattern: Code = "script",
        /// Replace variables
        substitutes: bool = "usevar",
        /// Result field
        result: Var = "resultfieldname" new "result",
        /// Make fields of the groups
        captures: bool = "allowcapturegroups",
        /// Replace fields of the same name
        replaces: bool = "replacefields",
        /// Groups
        groups: Vec<Part> = "fields/field",
        /// Ignore case
        ignores_case: bool = "caseinsensitive",
        /// Allow spaces and comments
        has_comments: bool = "comment",
        /// A dot matches line breaks
        is_dotall: bool = "dotall",
        /// Multiline
        is_multiline: bool = "multiline",
        /// Canonical equivalence
        _canonical: Unsupported = "canoneq",
    }
}

impl Part {
    fn field(&self) -> Field {
        Field { trim: self.trim, ..self.field.field() }
    }

    fn read(&self, format: &Format, text: &str) -> Result<Value> {
        let text = if text.is_empty() { &self.default } else { text };
        if !self.null_if.is_empty() && text.trim_end().eq_ignore_ascii_case(&self.null_if) {
            Ok(Value::Null)
        } else {
            format.read(text)
        }
    }
}

impl Step for FieldSplitter {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (input, parts) = (Input::new(site, &self.field)?, self.parts.clone());
        let new: Vec<_> = parts.iter().map(|it| it.part.field()).collect();
        let (formats, splitter) =
            (site.formats(&new), Splitter::new(&self.delimiter, &self.enclosure, ""));
        let fields = [&site.input[..input.index], &new, &site.input[input.index + 1..]].concat();
        let is_labelled = parts.first().is_some_and(|it| !it.label.is_empty());
        Opened::map(fields.into_iter().collect(), move |row| {
            let whole = row[input.index].take();
            let text = input.format.text(&whole)?;
            let pieces = splitter
                .split(&text)
                .ok_or_else(|| input.format.blame("a quote is never closed"))?;
            let mut values = Vec::new();
            for (index, (it, format)) in parts.iter().zip(&formats).enumerate() {
                let piece = if is_labelled {
                    pieces.iter().find(|piece| piece.trim_start().starts_with(&it.label))
                } else {
                    pieces.get(index)
                };
                let piece = piece.map_or("", |piece| {
                    if is_labelled && it.drops_label {
                        &piece.trim_start()[it.label.len()..]
                    } else {
                        piece
                    }
                });
                values.push(it.part.read(format, piece)?);
            }
            row.splice(input.index..=input.index, values);
            Ok(())
        })
    }
}

impl Step for SplitToRows {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (input, mut fields) = (
            Input::new(site, &self.field)?,
            site.input.with([Field::new(&self.name, Kind::String)]),
        );
        let is_numbered = self.is_numbered && fields.add(&self.number, Kind::Integer);
        let pattern =
            if self.is_regex { self.delimiter.0.clone() } else { Regex::quote(&self.delimiter) };
        let (delimiter, restarts, mut number) =
            (Regex::new(&pattern, Flags::default())?, self.restarts, 0_i64);
        Opened::each(fields, move |row, out| {
            number = if restarts { 0 } else { number };
            for piece in delimiter.split(&input.text(row)?)? {
                number += 1;
                out.emit(
                    row.iter()
                        .cloned()
                        .chain([piece.into()])
                        .chain(is_numbered.then_some(number.into())),
                )?;
            }
            Ok(())
        })
    }
}

impl RegexEval {
    fn regex(&self, pattern: &str) -> Result<Regex> {
        let modes =
            [(self.has_comments, "(?x)"), (self.is_dotall, "(?s)"), (self.is_multiline, "(?m)")];
        let modes: String = modes.iter().filter(|mode| mode.0).map(|mode| mode.1).collect();
        let regex = Regex::new(
            &(modes + pattern),
            Flags { whole: true, ignore_case: self.ignores_case, unicode_classes: false },
        )?;
        if self.captures && regex.group_count() != self.groups.len() {
            return Err(Error::config(format!(
                "the pattern has {} groups, but {} fields are listed",
                regex.group_count(),
                self.groups.len()
            )));
        }
        Ok(regex)
    }

    fn place(&self, fields: &mut Fields, field: Field) -> usize {
        let known = fields.position(&field.name).filter(|_| self.replaces);
        match known {
            Some(index) => fields.0[index] = field,
            None => fields.push(field),
        }
        known.unwrap_or(fields.len() - 1)
    }
}

impl Step for RegexEval {
    fn validate(&self) -> Result<()> {
        if self.substitutes && Variables::first_unknown(&self.pattern).is_some() {
            Ok(())
        } else {
            self.regex(&self.pattern).map(drop)
        }
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let pattern = if self.substitutes {
            site.variables.substitute(&self.pattern)
        } else {
            self.pattern.0.clone()
        };
        let (input, regex, mut fields) =
            (Input::new(site, &self.field)?, self.regex(&pattern)?, site.input.clone());
        let result = (!self.result.is_empty())
            .then(|| self.place(&mut fields, Field::new(&self.result, Kind::Boolean)));
        let group = |part: &Part| {
            (self.place(&mut fields, part.field()), site.format(&part.field()), part.clone())
        };
        let groups: Vec<_> = self.groups.iter().filter(|_| self.captures).map(group).collect();
        let width = fields.len();
        Opened::map(fields, move |row| {
            let whole = row[input.index].clone();
            let text = input.format.text(&whole)?;
            let found = regex.groups(&text)?.filter(|_| !whole.is_null());
            row.resize(width, Value::Null);
            for (number, (index, format, part)) in groups.iter().enumerate() {
                row[*index] = part
                    .read(format, found.as_ref().and_then(|it| it[number]).unwrap_or_default())?;
            }
            result.into_iter().for_each(|index| row[index] = found.is_some().into());
            Ok(())
        })
    }
}
