//! What the server sends: each value in the wire format of its own type.

use jiff::civil::{DateTime, date};
use rusqlite::types::Value;

use crate::types::{Ty, moment};
use crate::{Outcome, Refusal};

/// Latin1_General, ignoring case.
const COLLATION: [u8; 5] = [0x09, 0x04, 0xd0, 0x00, 0x34];
const NULLABLE_AND_WRITABLE: u8 = 0x09;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

#[derive(Default)]
pub(crate) struct Reply(Vec<u8>);

impl Reply {
    pub(crate) fn logged_in() -> Self {
        Self(vec![0xad, 10, 0, 1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0])
    }

    pub(crate) fn rows(&mut self, columns: &[(String, Ty)], rows: Vec<Vec<Value>>) -> Outcome {
        self.0.push(0x81);
        self.0.extend((columns.len() as u16).to_le_bytes());
        for (name, ty) in columns {
            self.0.extend([0, 0, 0, 0, NULLABLE_AND_WRITABLE, 0]);
            self.0.extend(type_info(ty));
            let name = utf16(&name.chars().take(100).collect::<String>());
            self.0.extend([&[name.len() as u8 / 2][..], &name].concat());
        }
        for row in rows {
            let cells =
                columns.iter().zip(row).map(|((_, ty), value)| Ok(cell(ty, ty.convert(value)?)));
            let cells: Vec<_> = cells.collect::<Outcome<_>>()?;
            self.0.push(0xd1);
            self.0.extend(cells.concat());
        }
        self.done(1);
        Ok(())
    }

    pub(crate) fn end(mut self, outcome: Outcome) -> Vec<u8> {
        if let Err(Refusal(number, message)) = &outcome {
            let text = utf16(&message.chars().take(1000).collect::<String>());
            let units = (text.len() as u16 / 2).to_le_bytes();
            let error = [&number.to_le_bytes()[..], &[1, 16], &units, &text, &[0; 6]].concat();
            self.0.extend([&[0xaa][..], &(error.len() as u16).to_le_bytes(), &error].concat());
        }
        self.done(if outcome.is_ok() { 0 } else { 2 });
        self.0
    }

    fn done(&mut self, status: u8) {
        self.0.extend([0xfd, status, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Every string goes as `nvarchar(max)`, and all bytes as `varbinary(max)`.
fn type_info(ty: &Ty) -> Vec<u8> {
    let (width, scale) = (ty.bytes() as u8, ty.scale() as u8);
    match ty.name.as_str() {
        "bit" => vec![0x68, width],
        "tinyint" | "smallint" | "int" | "bigint" => vec![0x26, width],
        "real" | "float" => vec![0x6d, width],
        "decimal" | "numeric" => vec![0x6a, width, ty.precision() as u8, scale],
        "money" | "smallmoney" => vec![0x6e, width],
        "datetime" | "smalldatetime" => vec![0x6f, width],
        "uniqueidentifier" => vec![0x24, width],
        "date" => vec![0x28],
        "time" => vec![0x29, scale],
        "datetime2" => vec![0x2a, scale],
        "datetimeoffset" => vec![0x2b, scale],
        _ if ty.is_binary() => vec![0xa5, 0xff, 0xff],
        _ => [&[0xe7, 0xff, 0xff][..], &COLLATION].concat(),
    }
}

fn cell(ty: &Ty, value: Value) -> Vec<u8> {
    let bytes = match value {
        Value::Null if ty.is_text() || ty.is_binary() => return vec![0xff; 8],
        Value::Null => Vec::new(),
        Value::Blob(bytes) => return chunked(&bytes),
        Value::Text(text) if ty.is_text() => return chunked(&utf16(&text)),
        Value::Text(text) => from_text(ty, &text),
        Value::Integer(number) => little_endian(number.into(), ty.bytes()),
        Value::Real(number) if ty.name == "real" => (number as f32).to_le_bytes().into(),
        Value::Real(number) => number.to_le_bytes().into(),
    };
    [vec![bytes.len() as u8], bytes].concat()
}

fn chunked(bytes: &[u8]) -> Vec<u8> {
    let (length, end) = (bytes.len() as i128, if bytes.is_empty() { 0 } else { 4 });
    [&little_endian(length, 8), &little_endian(length, 4), bytes, &little_endian(0, end)].concat()
}

fn little_endian(number: i128, width: i64) -> Vec<u8> {
    number.to_le_bytes()[..width as usize].into()
}

/// `text` has been through [`Ty::convert`].
fn from_text(ty: &Ty, text: &str) -> Vec<u8> {
    let units = || text.replace('.', "").parse::<i128>().expect("it was converted");
    match ty.name.as_str() {
        "decimal" | "numeric" => {
            [vec![(units() >= 0).into()], little_endian(units().abs(), 16)].concat()
        }
        "money" => [little_endian(units() >> 32, 4), little_endian(units(), 4)].concat(),
        "smallmoney" => little_endian(units(), 4),
        "uniqueidentifier" => {
            let mut bytes = const_hex::decode(text.replace('-', "")).expect("it was converted");
            [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
            bytes
        }
        _ => from_moment(ty, moment(text).expect("it was converted")),
    }
}

fn from_moment(ty: &Ty, (local, offset): (DateTime, i32)) -> Vec<u8> {
    let since = |year| {
        let elapsed = local.duration_since(date(year, 1, 1).into()).as_nanos();
        let utc = elapsed - i128::from(offset) * 60_000_000_000;
        (utc.div_euclid(NANOS_PER_DAY), utc.rem_euclid(NANOS_PER_DAY))
    };
    let ((days, nanos), (days_since_1900, _)) = (since(1), since(1900));
    let clock_width = [3, 3, 3, 4, 4, 5, 5, 5][ty.scale() as usize];
    let (day, clock) = ((days, 3), (nanos / 10_i128.pow(9 - ty.scale() as u32), clock_width));
    let fields = match ty.name.as_str() {
        "date" => vec![day],
        "time" => vec![clock],
        "datetime2" => vec![clock, day],
        "datetimeoffset" => vec![clock, day, (offset.into(), 2)],
        "datetime" => vec![(days_since_1900, 4), ((nanos * 3 + 5_000_000) / 10_000_000, 4)],
        _ => vec![(days_since_1900, 2), (nanos / 60_000_000_000, 2)],
    };
    fields.into_iter().flat_map(|(number, width)| little_endian(number, width)).collect()
}
