use mig_core::{Build, Error, Result, Text, Value};
use mig_php::{DateConversion, Timezone, is_empty, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Rewrites a date from one of PHP's formats to another, to the whole second. An empty value gives `""`.
///
/// The clock is never read: a missing time is midnight, and a missing day or month is 1.
/// From a date to a date, zones are ignored.
///
/// ```yaml
/// process:
///   starts:
///     plugin: format_date
///     source: starts
///     from_format: m/d/Y g:i A
///     to_format: Y-m-d\TH:i:s
///     from_timezone: America/New_York
///     to_timezone: UTC
/// input: {starts: "07/04/2018 9:30 PM"}
/// output: {starts: "2018-07-05T01:30:00"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The format of the value, in the letters of `DateTime::createFromFormat()`.
    #[serde(default)]
    from_format: String,
    /// The format of the result, in the letters of `date()`.
    #[serde(default)]
    to_format: String,
    /// The zone of a value that names none; `--timezone` by default.
    from_timezone: Option<String>,
    /// The zone of the result; `--timezone` by default.
    to_timezone: Option<String>,
    /// How strictly the value is read.
    settings: Option<Settings>,
}

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Unless this is false, the value must print back the same in `from_format`: `7/4/2018` does
    /// not fit `m/d/Y`, and 30 February is no date.
    validate_format: Option<bool>,
}

struct FormatDate {
    /// As in Drupal, unusable formats fail only the rows that have a date.
    conversion: Result<DateConversion>,
    /// Drupal 7 wrote the month and day that a field did not collect as `00`.
    repairs_zeros: bool,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let config = build.config();
    let zone = |name: &Option<String>, option| match name.as_deref() {
        None | Some("") => Ok(Timezone::clone(&build.registry().service())),
        Some(name) => {
            Timezone::parse_in_date(name).map_err(|error| error.at(config.place_of(option)))
        }
    };
    let from = (Text::from(&options.from_format), zone(&options.from_timezone, "from_timezone")?);
    let to = (Text::from(&options.to_format), zone(&options.to_timezone, "to_timezone")?);
    let mut conversion = if from.0.is_empty() || to.0.is_empty() {
        Err(Error::row("both `from_format` and `to_format` are needed"))
    } else {
        DateConversion::new(from, to)
    };
    match &mut conversion {
        Err(error) => build.warn(error.clone().at(config.place_of("from_format"))),
        Ok(conversion) => {
            conversion.validate =
                options.settings.and_then(|set| set.validate_format).unwrap_or(true);
            if conversion.may_shift_day() {
                let message = "midnight in `from_timezone` is on the day before in `to_timezone`";
                let warning = build.invalid("to_format", message);
                build.warn(warning.with_hint("to keep the day, give both the same zone"));
            }
        }
    }
    Ok(Box::new(FormatDate { conversion, repairs_zeros: options.from_format == r"Y-m-d\TH:i:s" }))
}

impl ProcessPlugin for FormatDate {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        if is_empty(&value) && !to_text(&value).is_ok_and(|text| text == "0") {
            return Ok("".into());
        }
        let mut text = to_text(&value)?;
        if self.repairs_zeros && text.contains("-00T") {
            text = text.replace("-00-00T", "-01-01T").replace("-00T", "-01T").into();
        }
        Ok(self.conversion.as_ref().map_err(Error::clone)?.convert(&text)?.into())
    }
}
