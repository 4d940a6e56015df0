//! What a client sends. A malformed message panics, which ends its session.

use rusqlite::types::Value;

use crate::{Outcome, refuse};

const MOST_PARAMETERS: usize = 2100;

const EXECUTE_SQL: u64 = 0x000a_ffff;
const ROW: u64 = 0xd1;

pub(crate) enum Request {
    Batch(String),
    /// A call of `sp_executesql`: its statements, and their parameters by name.
    Call(String, Vec<(String, Value)>),
    /// The rows of a bulk load.
    Rows(Vec<Vec<Value>>),
}

impl Request {
    pub(crate) fn read(kind: u8, message: &[u8]) -> Outcome<Self> {
        let after_headers = || &message[Bytes(message).number(4) as usize..];
        match kind {
            1 => Ok(Self::Batch(utf16(after_headers()))),
            3 => call(Bytes(after_headers())),
            7 => rows(Bytes(message)),
            _ => refuse(4002, format!("The stand-in knows no message of type {kind}.")),
        }
    }
}

/// The user, password and database.
pub(crate) fn login(message: &[u8]) -> [String; 3] {
    let field = |at: usize| {
        let mut place = Bytes(&message[at..]);
        &message[place.number(2) as usize..][..place.number(2) as usize * 2]
    };
    let password: Vec<_> = field(44).iter().map(|byte| (byte ^ 0xa5).rotate_left(4)).collect();
    [field(40), &password, field(68)].map(utf16)
}

fn call(mut bytes: Bytes<'_>) -> Outcome<Request> {
    if bytes.number(4) != EXECUTE_SQL {
        return refuse(2812, "The stand-in can call only sp_executesql.");
    }
    bytes.take(2);
    let mut parameters = Vec::new();
    while !bytes.0.is_empty() {
        let name = bytes.name();
        bytes.take(1);
        let ty = bytes.ty()?;
        parameters.push((name, bytes.value(ty)?));
    }
    match parameters.as_slice() {
        all if all.len() > MOST_PARAMETERS => refuse(8003, "The request has too many parameters."),
        [(_, Value::Text(sql)), _, given @ ..] => Ok(Request::Call(sql.clone(), given.into())),
        _ => refuse(214, "The statement must be text."),
    }
}

fn rows(mut bytes: Bytes<'_>) -> Outcome<Request> {
    bytes.take(1);
    let mut types = Vec::new();
    for _ in 0..bytes.number(2) {
        bytes.take(6);
        types.push(bytes.ty()?);
        bytes.name();
    }
    let mut rows = Vec::new();
    while bytes.number(1) == ROW {
        rows.push(types.iter().map(|ty| bytes.value(*ty)).collect::<Outcome<_>>()?);
    }
    Ok(Request::Rows(rows))
}

fn utf16(bytes: &[u8]) -> String {
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    String::from_utf16_lossy(&units)
}

/// The only types that the driver may send.
#[derive(Clone, Copy)]
enum Sent {
    Null,
    Integer,
    Float,
    Sized { is_text: bool, is_max: bool },
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, count: u64) -> &'a [u8] {
        self.0.split_off(..count as usize).expect("the message is whole")
    }

    fn number(&mut self, width: u64) -> u64 {
        self.take(width).iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
    }

    fn name(&mut self) -> String {
        let units = self.number(1);
        utf16(self.take(units * 2))
    }

    fn ty(&mut self) -> Outcome<Sent> {
        match self.number(1) {
            0x1f => Ok(Sent::Null),
            0x26 if self.number(1) == 8 => Ok(Sent::Integer),
            0x6d if self.number(1) == 8 => Ok(Sent::Float),
            code @ (0xa5 | 0xe7) => {
                let (is_text, is_max) = (code == 0xe7, self.number(2) == 0xffff);
                self.take(if is_text { 5 } else { 0 });
                Ok(Sent::Sized { is_text, is_max })
            }
            _ => refuse(8009, "The stand-in takes only bigint, float, nvarchar and varbinary."),
        }
    }

    fn value(&mut self, ty: Sent) -> Outcome<Value> {
        Ok(match ty {
            Sent::Null => Value::Null,
            Sent::Integer | Sent::Float if self.number(1) == 0 => Value::Null,
            Sent::Integer => Value::Integer(self.number(8) as i64),
            Sent::Float => match f64::from_bits(self.number(8)) {
                number if number.is_finite() => Value::Real(number),
                _ => return refuse(8023, "The value is not a valid float."),
            },
            Sent::Sized { is_text, is_max } => match self.content(is_max) {
                Some(bytes) if is_text => Value::Text(utf16(&bytes)),
                bytes => bytes.into(),
            },
        })
    }

    fn content(&mut self, is_max: bool) -> Option<Vec<u8>> {
        if !is_max {
            let length = self.number(2);
            return (length != 0xffff).then(|| self.take(length).into());
        }
        let mut content = (self.number(8) != u64::MAX).then(Vec::new)?;
        while let length @ 1.. = self.number(4) {
            content.extend(self.take(length));
        }
        Some(content)
    }
}
