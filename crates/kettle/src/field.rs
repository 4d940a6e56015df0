//! What Kettle knows of a column, which travels downstream with it.

use jiff::tz::TimeZone;
use mig_core::{Error, Result, Text};

crate::choices! {
    /// The type of a field. With `None`, each value goes by its own.
    pub enum Kind {
        None = "None" | "-",
        String = "String" | "Internet Address",
        Integer = "Integer",
        Number = "Number",
        BigNumber = "BigNumber",
        Date = "Date",
        Timestamp = "Timestamp",
        Boolean = "Boolean",
        Binary = "Binary",
    }

    /// Which white space is cut from text.
    pub enum Trim {
        None = "none",
        Left = "left",
        Right = "right",
        Both = "both",
    }
}

impl Kind {
    /// Itself, unless it is `None`.
    pub fn or(self, other: Self) -> Self {
        if self == Self::None { other } else { self }
    }
}

impl Trim {
    /// What is left of a text.
    #[inline]
    pub fn apply(self, text: &str) -> &str {
        match self {
            Self::None => text,
            Self::Left => text.trim_start(),
            Self::Right => text.trim_end(),
            Self::Both => text.trim(),
        }
    }
}

/// A column of a stream.
#[derive(Debug, Clone)]
pub struct Field {
    /// Its name.
    pub name: Text,
    /// Its type.
    pub kind: Kind,
    /// Its length, if above zero.
    pub length: i64,
    /// Its digits after the point, unless negative.
    pub precision: i64,
    /// The number or date mask between it and text, if any.
    pub mask: String,
    /// The decimal symbol, if any.
    pub decimal: String,
    /// The grouping symbol, if any.
    pub grouping: String,
    /// The currency symbol, if any.
    pub currency: String,
    /// What is cut before its text is read as another type.
    pub trim: Trim,
    /// Whether 31 February may be read, as 3 March.
    pub lenient_date: bool,
    /// Whether text may follow a number.
    pub lenient_number: bool,
    /// The zone of its text, if that is not the process's.
    pub zone: Option<TimeZone>,
    /// Whether a sort has made it compare ignoring case.
    pub ignores_case: bool,
    /// Whether it was sorted downwards.
    pub descending: bool,
}

impl Field {
    /// A field with no mask or length.
    pub fn new(name: &str, kind: Kind) -> Self {
        let (mask, decimal, grouping, currency) = Default::default();
        let (lenient_date, lenient_number, ignores_case, descending, zone) = Default::default();
        Self {
            name: name.into(),
            kind,
            length: -1,
            precision: -1,
            mask,
            decimal,
            grouping,
            currency,
            trim: Trim::None,
            lenient_date,
            lenient_number,
            zone,
            ignores_case,
            descending,
        }
    }

    /// The same field under another name, unless that is empty.
    pub fn renamed(&self, name: &str) -> Self {
        Self { name: if name.is_empty() { self.name.clone() } else { name.into() }, ..self.clone() }
    }

    /// The same field with another mask, unless that is empty.
    pub fn masked(&self, mask: &str) -> Self {
        Self { mask: if mask.is_empty() { self.mask.clone() } else { mask.into() }, ..self.clone() }
    }
}

/// The columns of a stream, in order.
#[derive(Debug, Clone, Default)]
pub struct Fields(pub Vec<Field>);

impl std::ops::Deref for Fields {
    type Target = [Field];

    fn deref(&self) -> &[Field] {
        &self.0
    }
}

impl Fields {
    /// Adds a field. A second of one name becomes `name_1`.
    pub fn push(&mut self, mut field: Field) {
        let name = field.name.clone();
        let mut number = 0;
        while self.position(&field.name).is_some() {
            number += 1;
            field.name = format!("{name}_{number}").into();
        }
        self.0.push(field);
    }

    /// Adds a plain field, unless it has no name, and says whether it did.
    pub fn add(&mut self, name: &str, kind: Kind) -> bool {
        if !name.is_empty() {
            self.push(Field::new(name, kind));
        }
        !name.is_empty()
    }

    /// These fields and then others.
    pub fn with(&self, others: impl IntoIterator<Item = Field>) -> Self {
        let mut all = self.clone();
        others.into_iter().for_each(|field| all.push(field));
        all
    }

    /// Where the field of this name is, ignoring case.
    pub fn position(&self, name: &str) -> Option<usize> {
        let folded = |text| str::chars(text).map(crate::fold_case);
        self.iter().position(|field| folded(&field.name).eq(folded(name)))
    }

    /// As [`Fields::position`], for a field that must be there.
    pub fn index(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let known: Vec<_> = self.iter().map(|field| field.name.as_str()).collect();
            let hint = if known.is_empty() {
                "no fields reach this step".into()
            } else {
                format!("there are {}", known.join(", "))
            };
            Error::fatal(format!("there is no field `{name}`")).with_hint(hint).suggest(name, known)
        })
    }

    /// As [`Fields::index`], unless no name is given.
    pub fn optional(&self, name: &str) -> Result<Option<usize>> {
        (!name.is_empty()).then(|| self.index(name)).transpose()
    }

    /// [`Fields::index`] of each name.
    pub fn indexes(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<usize>> {
        names.into_iter().map(|name| self.index(name.as_ref())).collect()
    }
}

impl FromIterator<Field> for Fields {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self::default().with(fields)
    }
}

crate::options! {
    /// A field as most steps declare one.
    pub struct FieldSpec {
        /// Name
        name: String = "name",
        /// Type
        kind: Kind = "type" new "String",
        /// Format
        mask: String = "format",
        /// Length
        length: i64 = "length" or "-1",
        /// Precision
        precision: i64 = "precision" or "-1",
        /// Decimal
        decimal: String = "decimal",
        /// Grouping
        grouping: String = "group",
        /// Currency
        currency: String = "currency",
    }
}

impl FieldSpec {
    /// The field that it declares.
    pub fn field(&self) -> Field {
        self.applied_to(&Field::new(&self.name, self.kind.or(Kind::String)))
    }

    /// An incoming field as an output step formats it. Only its mask can be inherited.
    pub fn applied_to(&self, field: &Field) -> Field {
        Field {
            length: self.length,
            precision: self.precision,
            decimal: self.decimal.clone(),
            grouping: self.grouping.clone(),
            currency: self.currency.clone(),
            ..field.masked(&self.mask)
        }
    }
}
