//! From BSON to values.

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
pub(crate) fn value(field: RawBsonRef<'_>) -> Result<Value> {
    let mut value = Value::Null;
    read(field, &mut value).map(|()| value)
}

/// Puts the [`value`] of a field in `out`.
#[inline(always)]
pub(crate) fn read(field: RawBsonRef<'_>, out: &mut Value) -> Result<()> {
    match field {
        RawBsonRef::Null => out.set(Value::Null),
        RawBsonRef::Int32(number) => out.set(number.into()),
        RawBsonRef::Int64(number) => out.set(number.into()),
        RawBsonRef::Double(number) => out.set(number.into()),
        RawBsonRef::Boolean(flag) => out.set(flag.into()),
        RawBsonRef::String(text) => out.set(text.into()),
        RawBsonRef::ObjectId(id) => {
            out.set((&*const_hex::Buffer::<12>::new().format(&id.bytes())).into())
        }
        RawBsonRef::Decimal128(number) => match decimal(number) {
            Some(number) => out.set(Value::Decimal(number)),
            None => *out = number.to_string().into(),
        },
        RawBsonRef::DateTime(date) if let Some(instant) = instant(date) => {
            out.set(Value::Instant(instant))
        }
        RawBsonRef::Binary(it) if it.subtype == BinarySubtype::Generic => {
            out.set(Value::Bytes(it.bytes.into()))
        }
        RawBsonRef::Binary(it)
            if let (BinarySubtype::Uuid, Ok(bytes)) = (it.subtype, it.bytes.try_into()) =>
        {
            out.set(Value::Uuid(bytes))
        }
        other => *out = Value::Json(to_json(other)?.into()),
    }
    Ok(())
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
    Decimal::from_units(bits >> 127 == 1, coefficient, scale as usize)
}
