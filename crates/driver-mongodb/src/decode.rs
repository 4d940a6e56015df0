//! From BSON to values.

use compact_str::{ToCompactString, format_compact};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use mig_core::{Decimal, Instant, Result, Value};
use mongodb::bson::raw::cstr;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{self, Decimal128, RawBsonRef, RawDocument, RawDocumentBuf};

use crate::to_json::to_json;

pub(crate) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A Decimal128 is a sign bit, 14 bits of exponent with this bias, and a coefficient.
pub(crate) const EXPONENT_BIAS: u128 = 6176;
pub(crate) const COEFFICIENT_BITS: u32 = 113;

/// The value of a field. What [`Value`] has no variant for becomes JSON.
#[inline]
pub(crate) fn value(field: RawBsonRef<'_>) -> Result<Value> {
    Ok(match field {
        RawBsonRef::Null => Value::Null,
        RawBsonRef::Int32(number) => number.into(),
        RawBsonRef::Int64(number) => number.into(),
        RawBsonRef::Double(number) => number.into(),
        RawBsonRef::Boolean(flag) => flag.into(),
        RawBsonRef::String(text) => text.into(),
        RawBsonRef::ObjectId(id) => {
            const_hex::Buffer::<12>::new().format(&id.bytes()).to_compact_string().into()
        }
        RawBsonRef::Decimal128(number) => {
            decimal(number).map_or_else(|| number.to_string().into(), Value::Decimal)
        }
        RawBsonRef::DateTime(date) if let Some(instant) = instant(date) => Value::Instant(instant),
        RawBsonRef::Binary(it) if it.subtype == BinarySubtype::Generic => {
            Value::Bytes(it.bytes.into())
        }
        RawBsonRef::Binary(it)
            if let (BinarySubtype::Uuid, Ok(bytes)) = (it.subtype, it.bytes.try_into()) =>
        {
            Value::Uuid(bytes)
        }
        other => Value::Json(to_json(other)?.into()),
    })
}

/// A field as it is stored, for another MongoDB: a list of one item, the bytes of `{"": field}`.
pub(crate) fn verbatim(field: RawBsonRef<'_>) -> Value {
    Value::List(vec![Value::Bytes(RawDocumentBuf::from_iter([(cstr!(""), field)]).into_bytes())])
}

/// The field that [`verbatim`] packed, if that made this value.
#[inline]
pub(crate) fn unpack(value: &Value) -> Option<RawBsonRef<'_>> {
    let Value::List(items) = value else { return None };
    let [Value::Bytes(holder)] = &items[..] else { return None };
    RawDocument::from_bytes(holder).ok()?.get("").ok()?
}

/// None beyond the years ±9999.
#[inline]
pub(crate) fn instant(date: bson::DateTime) -> Option<Instant> {
    EPOCH.checked_add(SignedDuration::from_millis(date.timestamp_millis())).ok().map(Instant::utc)
}

/// None for NaN and infinity. Everyday numbers skip the library's slow formatting.
pub(crate) fn decimal(number: Decimal128) -> Option<Decimal> {
    let bits = u128::from_le_bytes(number.bytes());
    let scale = EXPONENT_BIAS.wrapping_sub(bits << 1 >> 1 >> COEFFICIENT_BITS);
    let (Ok(coefficient), 0..20) = (u64::try_from(bits % (1 << COEFFICIENT_BITS)), scale) else {
        return Decimal::parse(&number.to_string());
    };
    let sign = if bits >> 127 == 1 { "-" } else { "" };
    let mut text = format_compact!("{sign}{coefficient:0width$}", width = scale as usize);
    text.insert(text.len() - scale as usize, '.');
    Decimal::parse(&text)
}
