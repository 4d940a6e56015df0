//! Select values: picks and renames, then removes, then changes types.

use jiff::tz::TimeZone;
use mig_core::{Error, Result};
use mig_java::DateMask;
use mig_kettle::options::{FieldName, Spelled};
use mig_kettle::{Field, Fields, Format, Kind, Opened, Site, Step, options};

use super::Named;
use crate::flow::pass::Pass;

/// A length or precision that is left as it is.
const UNCHANGED: i64 = -2;

options! {
    pub struct Selected {
        /// Field
        name: FieldName = "name",
        /// Rename to
        rename: String = "rename",
        /// Length
        length: i64 = "length" or "-2",
        /// Precision
        precision: i64 = "precision" or "-2",
    }

    pub struct Retyped {
        /// Field
        field: Selected = "",
        /// Type
        kind: Kind = "type",
        /// Format
        mask: String = "conversion_mask",
        /// Lenient dates
        lenient_date: Spelled<'t'> = "date_format_lenient",
        /// Locale
        locale: String = "date_format_locale",
        /// Time zone
        zone: String = "date_format_timezone",
        /// Lenient numbers
        lenient_number: Spelled<'t'> = "lenient_string_to_number",
        /// Decimal
        decimal: String = "decimal_symbol",
        /// Grouping
        grouping: String = "grouping_symbol",
        /// Currency
        currency: String = "currency_symbol",
    }

    pub struct SelectValues {
        /// Select and rename
        selected: Vec<Selected> = "fields/field",
        /// Add the other fields, by name
        keeps_the_rest: bool = "fields/select_unspecified",
        /// Remove
        removed: Vec<Named> = "fields/remove",
        /// Change types and formats
        retyped: Vec<Retyped> = "fields/meta",
    }
}

/// Some fields, and then the others in the order of their names.
pub fn with_the_rest(mut indexes: Vec<usize>, fields: &Fields) -> Vec<usize> {
    let mut rest: Vec<_> = (0..fields.len()).filter(|index| !indexes.contains(index)).collect();
    rest.sort_by_key(|&index| &fields[index].name);
    indexes.extend(rest);
    indexes
}

/// Refuses a mask that would need the month and day names of another language.
pub fn require_english(mask: &str, locale: &str) -> Result<()> {
    if locale.is_empty()
        || locale.starts_with("en")
        || !DateMask::new(mask).is_ok_and(|it| it.has_names())
    {
        return Ok(());
    }
    Err(Error::config(format!(
        "the mask `{mask}` has names of months or days, which are known only in English, not for {locale}"
    )))
}

impl Selected {
    fn apply(&self, field: &Field) -> Field {
        let given = |value: i64, old: i64| if value == UNCHANGED { old } else { value };
        let (length, precision) =
            (given(self.length, field.length), given(self.precision, field.precision));
        Field { length, precision, ..field.renamed(&self.rename) }
    }
}

impl Retyped {
    fn zone(&self) -> Result<Option<TimeZone>> {
        let zone = (!self.zone.is_empty()).then(|| TimeZone::get(&self.zone)).transpose();
        zone.map_err(|_| Error::config(format!("the time zone `{}` is not known", self.zone)))
    }

    /// The field as it is read, and as it goes on.
    fn apply(&self, old: &Field) -> Result<(Field, Field)> {
        let given = |value: &String, old: &String| {
            if value.is_empty() { old.clone() } else { value.clone() }
        };
        let read = Field {
            decimal: given(&self.decimal, &old.decimal),
            grouping: given(&self.grouping, &old.grouping),
            currency: given(&self.currency, &old.currency),
            lenient_date: self.lenient_date.0,
            lenient_number: self.lenient_number.0,
            zone: self.zone()?,
            ..old.masked(&self.mask)
        };
        let kind = self.kind.or(old.kind);
        let sized = if kind == old.kind {
            read.clone()
        } else {
            Field { kind, length: -1, precision: -1, ..read.clone() }
        };
        Ok((read, self.field.apply(&sized)))
    }
}

impl Step for SelectValues {
    fn validate(&self) -> Result<()> {
        self.retyped
            .iter()
            .try_for_each(|it| it.zone().and_then(|_| require_english(&it.mask, &it.locale)))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let input = &site.input;
        let mut picks = input.indexes(self.selected.iter().map(|it| &it.name))?;
        if picks.is_empty() {
            picks.extend(0..input.len());
        } else if self.keeps_the_rest {
            picks = with_the_rest(picks, input);
        }
        let field = |(at, &index): (usize, &usize)| {
            self.selected.get(at).map_or_else(|| input[index].clone(), |it| it.apply(&input[index]))
        };
        let mut fields: Fields = picks.iter().enumerate().map(field).collect();
        let mut removed = fields.indexes(&self.removed)?;
        removed.sort_unstable();
        removed.dedup();
        for &index in removed.iter().rev() {
            picks.remove(index);
            fields.0.remove(index);
        }
        let mut conversions: Vec<(usize, Format, Kind)> = Vec::new();
        for (index, retyped) in fields
            .indexes(self.retyped.iter().map(|it| &it.field.name))?
            .into_iter()
            .zip(&self.retyped)
        {
            let (read, new) = retyped.apply(&fields[index])?;
            conversions.push((index, site.format(&read), retyped.kind));
            fields.0[index] = new;
        }
        if conversions.is_empty() && picks.iter().copied().eq(0..input.len()) {
            return Opened::new(fields, Pass);
        }
        // The last use of a value may take it.
        let picks: Vec<_> = picks
            .iter()
            .enumerate()
            .map(|(at, index)| (*index, !picks[at + 1..].contains(index)))
            .collect();
        let mut picked = Vec::new();
        Opened::each(fields, move |row, out| {
            picked.clear();
            picked.extend(picks.iter().map(|&(index, is_last)| {
                if is_last { row[index].take() } else { row[index].clone() }
            }));
            conversions
                .iter()
                .try_for_each(|(index, format, kind)| format.convert(&mut picked[*index], *kind))?;
            out.push(&mut picked)
        })
    }
}
