//! Steps that put one value in place of another.

use foldhash::HashMap;
use mig_core::{Error, Result, Value};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Field, Kind, Opened, Site, Step, options};

use super::Input;

options! {
    pub struct Replacement {
        /// Value
        value: String = "value",
        /// Format
        mask: Var = "mask",
        /// The empty string
        is_empty: bool = "set_empty_string",
    }

    pub struct ForField {
        /// Field
        name: FieldName = "name",
        /// Replacement
        by: Replacement = "",
    }

    pub struct ForKind {
        /// Type
        kind: Kind = "name",
        /// Replacement
        by: Replacement = "",
    }

    pub struct IfNull {
        /// Choose by field
        is_by_field: bool = "selectFields" new "Y",
        /// Fields
        fields: Vec<ForField> = "fields/field",
        /// Choose by type
        is_by_kind: bool = "selectValuesType",
        /// Types
        kinds: Vec<ForKind> = "valuetypes/valuetype",
        /// Otherwise, the value for all fields
        value: String = "replaceAllByValue",
        /// Its format
        mask: Var = "replaceAllMask",
        /// The empty string for all
        is_empty: bool = "setEmptyStringAll",
    }

    pub struct SetValueConstant {
        /// Replace variables
        substitutes: bool = "usevar",
        /// Fields
        fields: Vec<ForField> = "fields/field",
    }

    pub struct Nulled {
        /// Field
        name: FieldName = "name",
        /// Value to turn to null
        value: String = "value",
    }

    pub struct NullIf {
        /// Fields
        fields: Vec<Nulled> = "fields/field",
    }

    pub struct Copied {
        /// Field
        name: FieldName = "name",
        /// Gets the value of
        source: FieldName = "replaceby",
    }

    pub struct SetValueField {
        /// Fields
        fields: Vec<Copied> = "fields/field",
    }

    pub struct Pair {
        /// From
        from: String = "source_value",
        /// To
        to: String = "target_value",
    }

    pub struct ValueMapper {
        /// Field
        field: FieldName = "field_to_use",
        /// New field, if not in place
        target: String = "target_field",
        /// If nothing matches
        default: Var = "non_match_default",
        /// Values
        pairs: Vec<Pair> = "fields/field",
    }

    pub struct Band {
        /// From
        lower: String = "lower_bound",
        /// Up to, but not with
        upper: String = "upper_bound",
        /// Value
        value: String = "value",
    }

    pub struct NumberRange {
        /// Field
        field: FieldName = "inputField",
        /// New field
        target: String = "outputField" new "range",
        /// If no range matches
        default: String = "fallBackValue" new "unknown",
        /// Ranges
        bands: Vec<Band> = "rules/rule",
    }
}

impl Replacement {
    /// What it means in a field. An error waits until the value is needed, as in Kettle.
    fn value(&self, site: &Site, index: usize, substitutes: bool) -> Result<Value> {
        let text =
            if substitutes { site.variables.substitute(&self.value) } else { self.value.clone() };
        let field = site.input[index].masked(&self.mask);
        match field.kind {
            Kind::String if self.is_empty => Ok("".into()),
            _ if self.is_empty || text.is_empty() => Ok(Value::Null),
            _ => site.format(&field).read(&text),
        }
    }
}

impl Step for IfNull {
    fn open(&self, site: &Site) -> Result<Opened> {
        let for_all = Replacement {
            value: self.value.clone(),
            mask: self.mask.clone(),
            is_empty: self.is_empty,
        };
        let of_kind = |kind| self.kinds.iter().find(|it| it.kind == kind).map(|it| &it.by);
        let fields = site.input.iter().enumerate();
        let chosen: Vec<_> = match (self.is_by_field, self.is_by_kind) {
            (true, _) => self
                .fields
                .iter()
                .map(|it| Ok((site.input.index(&it.name)?, &it.by)))
                .collect::<Result<_>>()?,
            (_, true) => {
                fields.filter_map(|(index, field)| Some((index, of_kind(field.kind)?))).collect()
            }
            _ => fields.map(|(index, _)| (index, &for_all)).collect(),
        };
        let fills: Vec<_> = chosen
            .into_iter()
            .map(|(index, by)| (Input::at(site, index), by.value(site, index, true)))
            .collect();
        Opened::map(site.input.clone(), move |row| {
            for (input, value) in &fills {
                if input.is_null(row) {
                    row[input.index] = value.clone()?;
                }
            }
            Ok(())
        })
    }
}

impl Step for SetValueConstant {
    fn open(&self, site: &Site) -> Result<Opened> {
        let set = |it: &ForField| {
            site.input
                .index(&it.name)
                .map(|index| (index, it.by.value(site, index, self.substitutes)))
        };
        let sets = self.fields.iter().map(set).collect::<Result<Vec<_>>>()?;
        Opened::map(site.input.clone(), move |row| {
            sets.iter().try_for_each(|(index, value)| value.clone().map(|it| row[*index] = it))
        })
    }
}

impl Step for NullIf {
    fn open(&self, site: &Site) -> Result<Opened> {
        let test = |it: &Nulled| {
            Input::new(site, &it.name).and_then(|input| Ok((input.format.read(&it.value)?, input)))
        };
        let tests = self.fields.iter().map(test).collect::<Result<Vec<_>>>()?;
        Opened::map(site.input.clone(), move |row| {
            for (value, Input { index, format }) in &tests {
                if format.compare(&row[*index], format, value)?.is_eq() {
                    row[*index] = Value::Null;
                }
            }
            Ok(())
        })
    }
}

impl Step for SetValueField {
    fn open(&self, site: &Site) -> Result<Opened> {
        let pair = |it: &Copied| {
            Ok((
                Input::new(site, &it.name)?,
                Input::new(site, &site.variables.substitute(&it.source))?,
            ))
        };
        let pairs = self.fields.iter().map(pair).collect::<Result<Vec<_>>>()?;
        Opened::map(site.input.clone(), move |row| {
            for (target, source) in &pairs {
                row[target.index] =
                    source.format.converted(&row[source.index], target.format.field.kind)?;
            }
            Ok(())
        })
    }
}

impl Step for ValueMapper {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (input, mut fields) = (Input::new(site, &self.field)?, site.input.clone());
        let is_in_place = self.target.is_empty();
        if !is_in_place {
            let lengths = self
                .pairs
                .iter()
                .map(|pair| pair.to.as_str())
                .chain([&*self.default])
                .map(|it| it.encode_utf16().count());
            fields.push(Field {
                length: lengths.max().unwrap_or(0) as i64,
                ..Field::new(&self.target, Kind::String)
            });
        }
        let map: HashMap<_, _> =
            self.pairs.iter().map(|pair| (pair.from.clone(), pair.to.clone())).collect();
        let default = Some(self.default.0.clone()).filter(|it| !it.is_empty());
        Opened::map(fields, move |row| {
            let text = input.text(row)?;
            let found = map.get(&*text).or(default.as_ref().filter(|_| !text.is_empty()));
            match found {
                Some(text) if is_in_place => row[input.index] = input.format.read(text)?,
                None if is_in_place => {}
                _ => row.push(found.filter(|it| !it.is_empty()).map(String::as_str).into()),
            }
            Ok(())
        })
    }
}

impl NumberRange {
    fn bounds(&self) -> Result<Vec<(std::ops::Range<f64>, Value)>> {
        let bound = |text: &str, open: f64| match text.trim() {
            "" => Ok(open),
            text => text
                .parse()
                .map_err(|_| Error::config(format!("the bound `{text}` is not a number"))),
        };
        self.bands
            .iter()
            .map(|it| {
                Ok((
                    bound(&it.lower, f64::MIN)?..bound(&it.upper, f64::MAX)?,
                    it.value.as_str().into(),
                ))
            })
            .collect()
    }
}

impl Step for NumberRange {
    fn validate(&self) -> Result<()> {
        self.bounds().map(drop)
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (input, bands, default) =
            (Input::new(site, &self.field)?, self.bounds()?, Value::from(self.default.as_str()));
        Opened::map(site.input.with([Field::new(&self.target, Kind::String)]), move |row| {
            let number = if input.is_null(row) {
                f64::NAN
            } else {
                input.format.float(&row[input.index])?
            };
            row.push(
                bands
                    .iter()
                    .find(|(range, _)| range.contains(&number))
                    .map_or(&default, |band| &band.1)
                    .clone(),
            );
            Ok(())
        })
    }
}
