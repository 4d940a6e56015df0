//! Rows as bytes and back, for this process only.

use jiff::civil::{Date, DateTime, Time};
use mig_core::{Decimal, Instant, Interval, Map, Text, Value};

pub(crate) fn write_row(row: &[Value], out: &mut Vec<u8>) {
    write_length(row.len(), out);
    row.iter().for_each(|value| write(value, out));
}

fn write_length(length: usize, out: &mut Vec<u8>) {
    match u8::try_from(length) {
        Ok(short) if short < u8::MAX => out.push(short),
        _ => tagged(u8::MAX, &length.to_ne_bytes(), out),
    }
}

fn tagged(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    out.extend_from_slice(bytes);
}

fn sized(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    write_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

fn write_reading(tag: u8, reading: DateTime, out: &mut Vec<u8>) {
    tagged(tag, &reading.year().to_ne_bytes(), out);
    let small =
        [reading.month(), reading.day(), reading.hour(), reading.minute(), reading.second()];
    out.extend(small.map(|part| part as u8));
    out.extend(reading.subsec_nanosecond().to_ne_bytes());
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(b'0'),
        Value::Bool(flag) => tagged(b'?', &[u8::from(*flag)], out),
        Value::Int(number) => tagged(b'i', &number.to_ne_bytes(), out),
        Value::UInt(number) => tagged(b'u', &number.to_ne_bytes(), out),
        Value::Float32(number) => tagged(b'f', &number.to_ne_bytes(), out),
        Value::Float(number) => tagged(b'F', &number.to_ne_bytes(), out),
        Value::Decimal(number) => sized(b'n', number.as_str().as_bytes(), out),
        Value::Text(text) => sized(b's', text.as_bytes(), out),
        Value::Opaque(object) => sized(b's', object.to_string().as_bytes(), out),
        Value::Json(text) => sized(b'j', text.as_bytes(), out),
        Value::Bytes(bytes) => sized(b'b', bytes, out),
        Value::Uuid(bytes) => tagged(b'U', bytes, out),
        Value::Date(date) => write_reading(b'd', (*date).into(), out),
        Value::Time(time) => write_reading(b't', Date::ZERO.to_datetime(*time), out),
        Value::Timestamp(reading) => write_reading(b'T', *reading, out),
        Value::Instant(instant) => {
            write_reading(b'Z', instant.local, out);
            out.extend(instant.offset.to_ne_bytes());
        }
        Value::Interval(Interval { months, days, micros }) => {
            tagged(b'P', &months.to_ne_bytes(), out);
            out.extend(days.to_ne_bytes().into_iter().chain(micros.to_ne_bytes()));
        }
        Value::List(items) => {
            out.push(b'[');
            write_row(items, out);
        }
        Value::Map(map) => {
            out.push(b'{');
            write_length(map.len(), out);
            for (key, item) in map.iter() {
                sized(b's', key.as_bytes(), out);
                write(item, out);
            }
        }
    }
}

/// What is left of bytes that [`write_row`] wrote.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn row(&mut self) -> Vec<Value> {
        (0..self.length()).map(|_| self.value()).collect()
    }

    fn array<const N: usize>(&mut self) -> [u8; N] {
        let (head, rest) = self.0.split_first_chunk().expect("this process wrote it whole");
        self.0 = rest;
        *head
    }

    fn length(&mut self) -> usize {
        match self.array() {
            [u8::MAX] => usize::from_ne_bytes(self.array()),
            [short] => short.into(),
        }
    }

    fn bytes(&mut self) -> &'a [u8] {
        let length = self.length();
        self.0.split_off(..length).expect("this process wrote it whole")
    }

    fn text(&mut self) -> Text {
        Text::from_utf8(self.bytes()).expect("it was text")
    }

    fn reading(&mut self) -> DateTime {
        let year = i16::from_ne_bytes(self.array());
        let [month, day, hour, minute, second] = self.array().map(|part| part as i8);
        let time = Time::constant(hour, minute, second, i32::from_ne_bytes(self.array()));
        Date::constant(year, month, day).to_datetime(time)
    }

    fn value(&mut self) -> Value {
        match self.array::<1>()[0] {
            b'?' => Value::Bool(self.array() == [1]),
            b'i' => Value::Int(i64::from_ne_bytes(self.array())),
            b'u' => Value::UInt(u64::from_ne_bytes(self.array())),
            b'f' => Value::Float32(f32::from_ne_bytes(self.array())),
            b'F' => Value::Float(f64::from_ne_bytes(self.array())),
            b'n' => Decimal::parse(&self.text()).into(),
            b's' => Value::Text(self.text()),
            b'j' => Value::Json(self.text()),
            b'b' => Value::Bytes(self.bytes().to_vec()),
            b'U' => Value::Uuid(self.array()),
            b'd' => Value::Date(self.reading().date()),
            b't' => Value::Time(self.reading().time()),
            b'T' => Value::Timestamp(self.reading()),
            b'Z' => Value::Instant(Instant {
                local: self.reading(),
                offset: i32::from_ne_bytes(self.array()),
            }),
            b'P' => Value::Interval(Interval {
                months: i32::from_ne_bytes(self.array()),
                days: i32::from_ne_bytes(self.array()),
                micros: i64::from_ne_bytes(self.array()),
            }),
            b'[' => Value::List(self.row()),
            b'{' => {
                let entries =
                    (0..self.length()).map(|_| (self.value().to_string().into(), self.value()));
                entries.collect::<Map>().into()
            }
            _ => Value::Null,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_comes_back() {
        let reading = jiff::civil::datetime(-44, 3, 15, 23, 59, 58, 7);
        let mut row = vec![
            Value::Null,
            true.into(),
            i64::MIN.into(),
            u64::MAX.into(),
            Value::Float32(0.1),
            0.1.into(),
            Decimal::parse("-1.50").into(),
            "é".repeat(300).into(),
            Value::Json("{}".into()),
            Value::Bytes(vec![0; 255]),
            Value::Uuid([7; 16]),
            Value::Date(reading.date()),
            Value::Time(reading.time()),
            Value::Timestamp(reading),
            Value::Instant(Instant { local: reading, offset: -60 }),
            Value::Interval(Interval { months: 1, days: -2, micros: 3 }),
        ];
        row.push(Map::from_iter([("all".into(), row.clone().into())]).into());
        let mut bytes = Vec::new();
        write_row(&row, &mut bytes);
        assert_eq!(Reader(&bytes).row(), row);
    }
}
