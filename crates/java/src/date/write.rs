use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{DAYS, DateMask, MONTHS, Part, us_week};

impl DateMask {
    /// Adds what a clock in `zone` showed to `out`.
    pub fn write(&self, reading: DateTime, zone: &TimeZone, out: &mut String) {
        for part in &self.0 {
            match *part {
                Part::Literal(literal) => out.push(literal),
                Part::Letter(letter @ ('z' | 'Z' | 'X'), count) => {
                    write_zone(letter, count, reading, zone, out);
                }
                Part::Letter('S', count @ 4..) => {
                    out.push_str(&format!("{:09}", reading.subsec_nanosecond())[..count.min(9)]);
                }
                Part::Letter(letter, count) if part.is_numeric() => {
                    pad(number(letter, count, reading), count, out);
                }
                Part::Letter(letter, count) => {
                    let name = name(letter, reading);
                    out.push_str(if count < 4 { &name[..name.len().min(3)] } else { name });
                }
            }
        }
    }
}

#[inline]
fn number(letter: char, count: usize, reading: DateTime) -> i16 {
    let (day, hour) = (i16::from(reading.day()), i16::from(reading.hour()));
    let year = |year: i16| match if year > 0 { year } else { 1 - year } {
        year if count == 2 => year % 100,
        year => year,
    };
    match letter {
        'y' => year(reading.year()),
        'Y' => year(us_week(reading.date()).0),
        'M' | 'L' => reading.month().into(),
        'd' => day,
        'H' => hour,
        'k' => (hour + 23) % 24 + 1,
        'K' => hour % 12,
        'h' => (hour + 11) % 12 + 1,
        'm' => reading.minute().into(),
        's' => reading.second().into(),
        'S' => reading.millisecond(),
        'D' => reading.day_of_year(),
        'F' => (day + 6) / 7,
        'w' => us_week(reading.date()).1,
        'W' => (day + 12 - i16::from(reading.weekday().to_sunday_zero_offset())) / 7,
        _ => reading.weekday().to_monday_one_offset().into(),
    }
}

fn name(letter: char, reading: DateTime) -> &'static str {
    match letter {
        'G' => ["BC", "AD"][usize::from(reading.year() > 0)],
        'a' => ["AM", "PM"][usize::from(reading.hour() >= 12)],
        'E' => DAYS[reading.weekday().to_sunday_zero_offset() as usize],
        _ => MONTHS[reading.month() as usize - 1],
    }
}

#[inline]
fn pad(number: i16, width: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend(std::iter::repeat_n('0', width.saturating_sub(digits.len())));
    out.push_str(digits);
}

fn write_zone(letter: char, count: usize, reading: DateTime, zone: &TimeZone, out: &mut String) {
    let moment = zone.to_timestamp(reading).unwrap_or(jiff::Timestamp::MAX);
    let info = zone.to_offset_info(moment);
    let minutes = (info.offset().seconds() / 60) as i16;
    match (letter, minutes) {
        ('z', _) => out.push_str(info.abbreviation()),
        ('X', 0) => out.push('Z'),
        _ => {
            out.push(if minutes < 0 { '-' } else { '+' });
            pad(minutes.abs() / 60, 2, out);
            out.extend((letter == 'X' && count > 2).then_some(':'));
            if letter == 'Z' || count > 1 {
                pad(minutes.abs() % 60, 2, out);
            }
        }
    }
}
