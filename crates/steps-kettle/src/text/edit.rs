//! Steps that change text, in place or into a new field.

use mig_core::{Result, Value};
use mig_java::{Flags, Regex};
use mig_kettle::options::{FieldName, Spelled, Var};
use mig_kettle::{Field, Kind, Opened, Site, Step, Trim, Variables, choices, options};

use super::functions;
use crate::fields::Input;

/// Padding to more than this is a mistake, and would take memory for every row.
const WIDEST: usize = 1 << 20;

choices! {
    pub enum Case { Same = "none", Lower = "lower", Upper = "upper", }
    pub enum Padding { None = "none", Left = "left", Right = "right", }
    pub enum Digits { Keep = "none", Only = "only", Remove = "remove", }
    pub enum Escape {
        None = "none", Xml = "escapexml", Cdata = "cdata", UnXml = "unescapexml", Sql = "escapesql",
        Html = "escapehtml", UnHtml = "unescapehtml",
    }
    pub enum Special {
        None = "none", Cr = "cr", Lf = "lf", CrLf = "crlf", Tab = "tab", Space = "espace",
    }
}

options! {
    pub struct Target {
        /// Field
        from: FieldName = "in_stream_name",
        /// New field, if not in place
        to: Var = "out_stream_name",
    }

    pub struct Operations {
        /// Field
        target: Target = "",
        /// Trim
        trim: Trim = "trim_type",
        /// Case
        case: Case = "lower_upper",
        /// Pad
        padding: Padding = "padding_type",
        /// Pad with
        pad: Var = "pad_char" or " ",
        /// Pad to
        width: usize = "pad_len",
        /// Capitalize words
        capitalizes: Spelled<'y'> = "init_cap",
        /// Escape
        escape: Escape = "mask_xml",
        /// Digits
        digits: Digits = "digits",
        /// Remove
        special: Special = "remove_special_characters",
    }

    pub struct StringOperations {
        /// Fields
        fields: Vec<Operations> = "fields/field",
    }

    pub struct Replacing {
        /// Field
        target: Target = "",
        /// Regular expression
        is_regex: Spelled<'y'> = "use_regex",
        /// Search
        search: Var = "replace_string",
        /// Replace with
        by: Var = "replace_by_string",
        /// With the empty string
        is_empty: bool = "set_empty_string",
        /// With a field
        by_field: FieldName = "replace_field_by_string",
        /// Whole word
        is_word: Spelled<'y'> = "whole_word",
        /// Mind case
        minds_case: Spelled<'y'> = "case_sensitive",
        /// Unicode classes
        is_unicode: Spelled<'y'> = "is_unicode",
    }

    pub struct ReplaceString {
        /// Fields
        fields: Vec<Replacing> = "fields/field",
    }

    pub struct Cut {
        /// Field
        target: Target = "",
        /// From
        from: i64 = "cut_from" new "0",
        /// To
        to: i64 = "cut_to",
    }

    pub struct StringCut {
        /// Fields
        fields: Vec<Cut> = "fields/field",
    }
}

type Edit = Box<dyn Fn(&str, &[Value]) -> Result<String> + Send>;

/// A step that applies each edit, given the text and its row. New fields get this length.
fn editing(site: &Site, length: i64, edits: Vec<(&Target, Edit)>) -> Result<Opened> {
    let (mut fields, mut compiled) = (site.input.clone(), Vec::new());
    for (target, edit) in edits {
        let input = Input::new(site, &target.from)?;
        match target.to.is_empty() {
            true => fields.0[input.index].kind = Kind::String,
            false => fields.push(Field { length, ..Field::new(&target.to, Kind::String) }),
        }
        compiled.push((input, target.to.is_empty(), edit));
    }
    Opened::map(fields, move |row| {
        for (input, is_in_place, edit) in &compiled {
            let edited = if row[input.index].is_null() {
                Value::Null
            } else {
                edit(&input.text(row)?, row)?.into()
            };
            if *is_in_place { row[input.index] = edited } else { row.push(edited) }
        }
        Ok(())
    })
}

impl Operations {
    fn apply(&self, text: &str) -> String {
        let text = self.trim.apply(text);
        let mut text = match self.case {
            Case::Same => text.into(),
            Case::Lower => text.to_lowercase(),
            Case::Upper => text.to_uppercase(),
        };
        if self.padding != Padding::None && !text.is_empty() {
            let missing = self.width.min(WIDEST).saturating_sub(text.encode_utf16().count());
            let padding: String = self.pad.chars().cycle().take(missing).collect();
            text.insert_str(if self.padding == Padding::Left { 0 } else { text.len() }, &padding);
        }
        if self.capitalizes.0 {
            text = functions::capitalize(&text);
        }
        text = match self.escape {
            Escape::None => text,
            Escape::Xml => functions::escape_xml(&text),
            Escape::Cdata => functions::cdata(&text),
            Escape::UnXml | Escape::UnHtml => {
                functions::unescape(&text, self.escape == Escape::UnHtml)
            }
            Escape::Sql => text.replace('\'', "''"),
            Escape::Html => functions::escape_html(&text),
        };
        let removed = ["", "\r", "\n", "\r\n", "\t", " "][self.special as usize];
        let is_wanted = |it: char| {
            self.digits == Digits::Keep || it.is_ascii_digit() == (self.digits == Digits::Only)
        };
        text.retain(|it| is_wanted(it) && !removed.contains(it));
        text
    }
}

impl Step for StringOperations {
    fn open(&self, site: &Site) -> Result<Opened> {
        let edit = |it: Operations| -> Edit { Box::new(move |text, _| Ok(it.apply(text))) };
        editing(site, 100, self.fields.iter().map(|it| (&it.target, edit(it.clone()))).collect())
    }
}

impl Replacing {
    fn regex(&self) -> Result<Regex> {
        let pattern =
            if self.is_regex.0 { self.search.0.clone() } else { Regex::quote(&self.search) };
        let pattern = if self.is_word.0 { format!("\\b{pattern}\\b") } else { pattern };
        Regex::new(
            &pattern,
            Flags {
                whole: false,
                ignore_case: !self.minds_case.0,
                unicode_classes: self.is_unicode.0,
            },
        )
    }

    fn edit(&self, site: &Site) -> Result<Edit> {
        let (regex, by_field) = (self.regex()?, Input::optional(site, &self.by_field)?);
        let by = if self.is_empty { String::new() } else { self.by.0.clone() };
        Ok(Box::new(move |text, row| match &by_field {
            // A field's text is data, in which `$` names no group.
            Some(field) => {
                regex.replace_all(text, &field.text(row)?.replace('\\', "\\\\").replace('$', "\\$"))
            }
            None => regex.replace_all(text, &by),
        }))
    }
}

impl Step for ReplaceString {
    fn validate(&self) -> Result<()> {
        let known = self.fields.iter().filter(|it| Variables::first_unknown(&it.search).is_none());
        known.into_iter().try_for_each(|it| it.regex().map(drop))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        editing(
            site,
            -1,
            self.fields.iter().map(|it| Ok((&it.target, it.edit(site)?))).collect::<Result<_>>()?,
        )
    }
}

/// With a negative end, both count back from the end of the text.
fn cut(text: &str, from: i64, to: i64) -> String {
    let length = text.chars().count() as i64;
    let (start, end) = if to < 0 && from <= 0 { (length + to, length + from) } else { (from, to) };
    let start = start.max(0);
    text.chars().skip(start as usize).take((end - start).max(0) as usize).collect()
}

impl Step for StringCut {
    fn open(&self, site: &Site) -> Result<Opened> {
        let edit = |from, to| -> Edit { Box::new(move |text, _| Ok(cut(text, from, to))) };
        editing(
            site,
            100,
            self.fields.iter().map(|it| (&it.target, edit(it.from, it.to))).collect(),
        )
    }
}
