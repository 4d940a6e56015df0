//! Facts about the run: dates around its start, its names and arguments, and the result before it.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};
use mig_core::{Error, Result, Value};
use mig_kettle::{Context, Field, Kind, Opened, Site, Step, options};

const NOW: &str = "system date (variable)";

options! {
    pub struct Fact {
        /// Name
        name: String = "name",
        /// Fact, such as "today start" or "command line argument 1"
        fact: String = "type" new "system date (fixed)",
    }

    pub struct SystemInfo {
        /// Fields
        fields: Vec<Fact> = "fields/field",
    }
}

/// Reads `last month start`, `today end`, `this week open end` or `next week start us`.
fn boundary(fact: &str, today: Date) -> Option<DateTime> {
    let named = [("yesterday", "last day"), ("today", "this day"), ("tomorrow", "next day")];
    let fact =
        named.iter().fold(fact.to_owned(), |fact, (word, meaning)| fact.replace(word, meaning));
    let words: Vec<_> = fact.split(' ').collect();
    let (shift, unit, edge) = match words[..] {
        ["last" | "prev", unit, ref edge @ ..] => (-1, unit, edge),
        ["this", unit, ref edge @ ..] => (0, unit, edge),
        ["next", unit, ref edge @ ..] => (1, unit, edge),
        _ => return None,
    };
    let weekday = if edge.contains(&"us") {
        today.weekday().to_sunday_zero_offset()
    } else {
        today.weekday().to_monday_zero_offset()
    };
    let (first, length) = match unit {
        "day" => (today, 1.day()),
        "week" => (today - weekday.days(), 1.week()),
        "month" => (today.first_of_month(), 1.month()),
        "quarter" => (today.first_of_month() - ((today.month() - 1) % 3).months(), 3.months()),
        "year" => (today.first_of_year(), 1.year()),
        _ => return None,
    };
    let start = DateTime::from(first + length * shift);
    match edge {
        ["start"] | ["start", "us"] => Some(start),
        ["end"] | ["end", "us"] => Some(start + length - 1.millisecond()),
        ["open", "end"] => Some(start + 5.days() - 1.millisecond()),
        _ => None,
    }
}

type Lookup = Box<dyn Fn(&Context) -> Value>;

fn lookup(fact: &str) -> Result<Lookup> {
    let fact = fact.to_lowercase();
    if boundary(&fact, Date::ZERO).is_some() {
        return Ok(Box::new(move |it| {
            boundary(&fact, it.run.started_at.date()).map_or(Value::Null, Value::Timestamp)
        }));
    } else if let Some(number) =
        fact.strip_prefix("command line argument ").and_then(|it| it.parse::<usize>().ok())
    {
        return Ok(Box::new(move |it| {
            it.run.arguments.get(number.wrapping_sub(1)).map(String::as_str).into()
        }));
    }
    let plain: fn(&Context) -> Value = match fact.as_str() {
        NOW | "system date (fixed)" => |it| Value::Timestamp(it.run.started_at),
        "copy of step" => |it| (it.copy as u64).into(),
        "transformation name" => |it| it.run.name.as_str().into(),
        "transformation file name" => |it| mig_kettle::files::url_of(&it.run.path).into(),
        "hostname" | "hostname real" => {
            |_| gethostname::gethostname().to_string_lossy().as_ref().into()
        }
        "current pid" => |_| u64::from(std::process::id()).into(),
        "available processors" => {
            |_| std::thread::available_parallelism().map_or(1, |it| it.get() as u64).into()
        }
        "batch id" | "job batch id" => |_| 0.into(),
        "previous result result" => |it| (!it.run.previous.failed).into(),
        "previous result exist status" => |it| it.run.previous.exit_status.into(),
        "previous result nr errors" => |it| it.run.previous.errors.into(),
        "previous result nr lines input" => |it| it.run.previous.lines.input.into(),
        "previous result nr lines output" => |it| it.run.previous.lines.output.into(),
        "previous result nr lines read" => |it| it.run.previous.lines.read.into(),
        "previous result nr lines updated" => |it| it.run.previous.lines.updated.into(),
        "previous result nr lines written" => |it| it.run.previous.lines.written.into(),
        "previous result nr lines rejected" => |it| it.run.previous.lines.rejected.into(),
        "previous result nr rows" => {
            |it| it.run.previous.rows.as_ref().map_or(0, |it| it.rows.len() as u64).into()
        }
        "previous result nr files" => |it| (it.run.previous.files.len() as u64).into(),
        _ => return Err(Error::config(format!("the fact \"{fact}\" is not supported"))),
    };
    Ok(Box::new(plain))
}

impl Step for SystemInfo {
    fn validate(&self) -> Result<()> {
        self.fields.iter().try_for_each(|field| lookup(&field.fact).map(drop))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let values = self
            .fields
            .iter()
            .map(|field| Ok(lookup(&field.fact)?(site)))
            .collect::<Result<Vec<_>>>()?;
        let fields = self
            .fields
            .iter()
            .zip(&values)
            .map(|(it, value)| Field::new(&it.name, Kind::of(value).or(Kind::String)));
        let fields = site.input.with(fields);
        let ticks: Vec<_> =
            self.fields.iter().map(|field| field.fact.eq_ignore_ascii_case(NOW)).collect();
        let host = site.run.host.clone();
        let opened = Opened::map(fields, move |row| {
            row.extend(values.iter().zip(&ticks).map(|(value, &ticks)| {
                if ticks { Value::Timestamp(host.now()) } else { value.clone() }
            }));
            Ok(())
        });
        Ok(opened?.starting_itself())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn boundaries_fall_on_the_calendar() {
        for (fact, expected) in [
            ("yesterday end", "2024-02-28T23:59:59.999"),
            ("last month start", "2024-01-01T00:00:00"),
            ("prev quarter end", "2023-12-31T23:59:59.999"),
            ("this week start", "2024-02-26T00:00:00"),
            ("next week start us", "2024-03-03T00:00:00"),
            ("this week open end", "2024-03-01T23:59:59.999"),
        ] {
            assert_eq!(
                super::boundary(fact, jiff::civil::date(2024, 2, 29)).unwrap().to_string(),
                expected
            );
        }
    }
}
