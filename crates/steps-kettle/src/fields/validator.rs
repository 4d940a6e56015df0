//! Data validator: rows that break a rule go down the error hop.

use mig_core::{Error, Result, Value};
use mig_kettle::options::{FieldName, Pattern, Unsupported, Var};
use mig_kettle::{Field, Format, Kind, Opened, Site, Step, options};

use super::Input;

options! {
    pub struct Rule {
        /// Field
        field: FieldName = "name",
        /// Name of the rule
        name: String = "validation_name",
        /// Null is allowed
        allows_null: bool = "null_allowed" new "Y",
        /// Only null is allowed
        needs_null: bool = "only_null_allowed",
        /// Only digits are allowed
        needs_digits: bool = "only_numeric_allowed",
        /// Check the type
        checks_kind: bool = "data_type_verified",
        /// Type
        kind: Kind = "data_type",
        /// Format
        mask: String = "conversion_mask",
        /// Decimal
        decimal: String = "decimal_symbol",
        /// Grouping
        grouping: String = "grouping_symbol",
        /// Shortest
        shortest: usize = "min_length",
        /// Longest
        longest: i64 = "max_length" or "-1",
        /// Least
        least: Var = "min_value",
        /// Greatest
        greatest: Var = "max_value",
        /// Starts with
        start: Var = "start_string",
        /// Ends with
        end: Var = "end_string",
        /// Does not start with
        not_start: Var = "start_string_not_allowed",
        /// Does not end with
        not_end: Var = "end_string_not_allowed",
        /// Matches
        pattern: Pattern = "regular_expression",
        /// Does not match
        not_pattern: Pattern = "regular_expression_not_allowed",
        /// Allowed values
        allowed: Vec<Var> = "allowed_value/value",
        /// Allowed values from another step
        _sourced: Unsupported = "is_sourcing_values",
        /// Error code
        code: Var = "error_code",
        /// Error description
        description: Var = "error_description",
    }

    pub struct Validator {
        /// Report every broken rule, not just the first
        reports_all: bool = "validate_all",
        /// Put them in one row
        joins: bool = "concat_errors",
        /// Between them
        separator: String = "concat_separator" new "|",
        /// Rules
        rules: Vec<Rule> = "validator_field",
    }
}

struct Check {
    rule: Rule,
    input: Input,
    format: Format,
    least: Value,
    greatest: Value,
    allowed: Vec<Value>,
}

impl Check {
    fn new(site: &Site, rule: &Rule) -> Result<Self> {
        let input = Input::new(site, &rule.field)?;
        let own = Field::new(&rule.field, rule.kind.or(input.format.field.kind)).masked(&rule.mask);
        let format = site.format(&Field {
            decimal: rule.decimal.clone(),
            grouping: rule.grouping.clone(),
            ..own
        });
        let allowed = rule.allowed.iter().map(|text| format.read(text)).collect::<Result<_>>()?;
        Ok(Self {
            least: format.read(&rule.least)?,
            greatest: format.read(&rule.greatest)?,
            allowed,
            rule: rule.clone(),
            input,
            format,
        })
    }

    /// Kettle's code for each part of the rule that a row breaks, and what the part says.
    fn broken(&self, row: &[Value]) -> Result<Vec<(&'static str, &'static str)>> {
        let (rule, value, text) = (&self.rule, &row[self.input.index], self.input.text(row)?);
        if self.input.is_null(row) {
            return Ok(Vec::from_iter((!rule.allows_null).then_some(("KVD001", "is null"))));
        }
        let order = |other: &Value| self.input.format.compare(value, &self.format, other);
        let is_given = |other: &Value| !self.format.is_null(other);
        let length = text.encode_utf16().count();
        let is_listed = self.allowed.iter().any(|it| order(it).is_ok_and(|order| order.is_eq()));
        let parts = [
            (rule.needs_null, "KVD015", "is not null"),
            (
                rule.checks_kind
                    && rule.kind != Kind::None
                    && rule.kind != self.input.format.field.kind,
                "KVD004",
                "has another type",
            ),
            (length < rule.shortest, "KVD003", "is too short"),
            (
                usize::try_from(rule.longest).is_ok_and(|most| length > most),
                "KVD002",
                "is too long",
            ),
            (is_given(&self.least) && order(&self.least)?.is_lt(), "KVD006", "is too low"),
            (is_given(&self.greatest) && order(&self.greatest)?.is_gt(), "KVD005", "is too high"),
            (!self.allowed.is_empty() && !is_listed, "KVD007", "is not in the list"),
            (
                rule.needs_digits
                    && !Kind::of(value).is_numeric()
                    && !text.bytes().all(|it| it.is_ascii_digit()),
                "KVD008",
                "is not digits",
            ),
            (!text.starts_with(&*rule.start), "KVD009", "lacks the required start"),
            (!text.ends_with(&*rule.end), "KVD010", "lacks the required end"),
            (
                !rule.not_start.is_empty() && text.starts_with(&*rule.not_start),
                "KVD011",
                "has the forbidden start",
            ),
            (
                !rule.not_end.is_empty() && text.ends_with(&*rule.not_end),
                "KVD012",
                "has the forbidden end",
            ),
            (!rule.pattern.matches_or(&text, true)?, "KVD013", "does not match the pattern"),
            (rule.not_pattern.matches_or(&text, false)?, "KVD014", "matches the forbidden pattern"),
        ];
        Ok(parts.into_iter().filter(|part| part.0).map(|(_, code, what)| (code, what)).collect())
    }

    /// The description, field and code of each fault.
    fn faults(&self, row: &[Value]) -> Result<Vec<[String; 3]>> {
        let rule = &self.rule;
        let fault = |(code, what): (&str, &str)| {
            let usual = || {
                format!(
                    "`{}`: {} {what} ({})",
                    &*rule.field,
                    row[self.input.index].brief(),
                    rule.name
                )
            };
            let description =
                if rule.description.is_empty() { usual() } else { rule.description.0.clone() };
            [
                description,
                rule.field.0.clone(),
                if rule.code.is_empty() { code.into() } else { rule.code.0.clone() },
            ]
        };
        Ok(self.broken(row)?.into_iter().map(fault).collect())
    }
}

impl Step for Validator {
    fn open(&self, site: &Site) -> Result<Opened> {
        let checks =
            self.rules.iter().map(|rule| Check::new(site, rule)).collect::<Result<Vec<_>>>()?;
        let options = self.clone();
        Opened::each(site.input.clone(), move |row, out| {
            let mut faults =
                checks.iter().map(|check| check.faults(row)).collect::<Result<Vec<_>>>()?.concat();
            if faults.is_empty() {
                return out.push(row);
            }
            faults.truncate(if options.reports_all { usize::MAX } else { 1 });
            for group in faults.chunks(if options.joins { faults.len() } else { 1 }) {
                let [description, fields, codes] = [0, 1, 2].map(|part| {
                    group.iter().map(|it| &*it[part]).collect::<Vec<_>>().join(&options.separator)
                });
                out.reject_as(row, Error::row(description), (group.len(), Some(&fields), &codes))?;
            }
            Ok(())
        })
    }
}
