//! Values to and from JavaScript's. What a number cannot hold exactly is a `BigInt` or a string.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mig_core::{Decimal, Map, Opaque, Value};
use rquickjs::convert::Coerced;
use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{
    Array, BigInt, Ctx, Exception, Function, IntoJs, Object, Result, Type, TypedArray, Value as Js,
};

/// The largest integer that no other rounds to.
const SAFE: u64 = (1 << 53) - 1;
const DEEPEST: usize = 128;
/// Marks the functions that stand for opaque values. Calling one hands its value back.
const OPAQUE: &str = "isOpaque";

/// What conversions remember between calls.
pub(crate) struct Converter {
    memory: usize,
    /// Floats past [`SAFE`] that the script was given, and so may give back.
    pub given: RefCell<Vec<f64>>,
    /// The weight of the opaque values that the script holds.
    held: Cell<usize>,
    handed_back: Cell<Option<Opaque>>,
}

struct Held(Opaque, Rc<Converter>);

impl Drop for Held {
    fn drop(&mut self) {
        self.1.held.update(|held| held - self.0.weight());
    }
}

impl Converter {
    pub(crate) fn new(memory: usize) -> Rc<Self> {
        let (given, held, handed_back) = Default::default();
        Rc::new(Self { memory, given, held, handed_back })
    }

    pub(crate) fn export<'js>(self: &Rc<Self>, ctx: &Ctx<'js>, value: &Value) -> Result<Js<'js>> {
        match value {
            Value::Null => Ok(Js::new_null(ctx.clone())),
            Value::Bool(flag) => flag.into_js(ctx),
            Value::Int(number) if number.unsigned_abs() <= SAFE => {
                Ok(Js::new_number(ctx.clone(), *number as f64))
            }
            Value::Int(number) => BigInt::from_i64(ctx.clone(), *number)?.into_js(ctx),
            Value::UInt(number) => BigInt::from_u64(ctx.clone(), *number)?.into_js(ctx),
            Value::Float32(_) => {
                self.export(ctx, &value.to_string().parse().map_or(Value::Null, Value::Float))
            }
            Value::Float(number) => {
                self.given.borrow_mut().extend(may_be_rounded(*number).then_some(*number));
                Ok(Js::new_float(ctx.clone(), *number))
            }
            Value::Text(text) => text.as_str().into_js(ctx),
            Value::Bytes(bytes) => TypedArray::<u8>::new_copy(ctx.clone(), bytes)?.into_js(ctx),
            Value::List(items) => {
                let array = Array::new(ctx.clone())?;
                for (index, item) in items.iter().enumerate() {
                    array.set(index, self.export(ctx, item)?)?;
                }
                array.into_js(ctx)
            }
            Value::Map(map) => {
                let object = Object::new(ctx.clone())?;
                // Defined and not assigned, so that a key `__proto__` is only a key.
                for (key, item) in map.iter() {
                    let property = Property::from(self.export(ctx, item)?);
                    object.prop(key.as_str(), property.writable().enumerable().configurable())?;
                }
                object.into_js(ctx)
            }
            Value::Opaque(object) => self.export_opaque(ctx, object),
            other => other.to_string().into_js(ctx),
        }
    }

    fn export_opaque<'js>(self: &Rc<Self>, ctx: &Ctx<'js>, object: &Opaque) -> Result<Js<'js>> {
        self.held.update(|held| held + object.weight());
        let held = Held(object.clone(), self.clone());
        if self.held.get() > self.memory {
            return Err(Exception::throw_internal(ctx, "out of memory"));
        }
        let hand_back = move || {
            let Held(object, converter) = &held;
            converter.handed_back.set(Some(object.clone()));
        };
        let function = Function::new(ctx.clone(), hand_back)?;
        function.prop(OPAQUE, true)?;
        function.into_js(ctx)
    }

    pub(crate) fn import(&self, value: Js<'_>) -> Result<Value> {
        self.import_within(value, 0, &mut self.memory.clone())
    }

    /// `room` bounds the result, which shared references could make far larger than the original.
    fn import_within(&self, value: Js<'_>, depth: usize, room: &mut usize) -> Result<Value> {
        let ctx = value.ctx().clone();
        let refuse = |what: &str| Exception::throw_type(&ctx, &format!("the script gave {what}"));
        let imported = match (value.type_of(), value.as_object()) {
            _ if depth > DEEPEST => {
                return Err(refuse("a value that holds itself, or is nested too deeply"));
            }
            (Type::Undefined | Type::Null, _) => Value::Null,
            (Type::Bool, _) => Value::Bool(value.get()?),
            (Type::Int | Type::Float, _) => {
                self.import_number(value.get()?).map_err(|it| refuse(&it))?
            }
            (Type::String, _) => {
                let cut = |_| refuse("text with half of a character in it");
                value.get::<String>().map_err(cut)?.into()
            }
            (Type::BigInt, _) => {
                let Coerced::<String>(digits) = value.get()?;
                let wide =
                    digits.parse().map(Value::Int).or_else(|_| digits.parse().map(Value::UInt));
                wide.unwrap_or_else(|_| Decimal::parse(&digits).into())
            }
            (Type::Promise, _) => {
                return Err(refuse("a promise, but nothing here is asynchronous"));
            }
            (Type::Function | Type::Constructor, Some(object))
                if object.contains_key(OPAQUE)? =>
            {
                value.get::<Function<'_>>()?.call::<_, ()>(())?;
                self.handed_back.take().map_or(Value::Null, Value::Opaque)
            }
            (Type::Array | Type::Object | Type::Proxy, Some(object)) => {
                *room = room
                    .checked_sub(size_of::<Value>())
                    .ok_or_else(|| refuse("too large a value"))?;
                return self.import_object(object, depth + 1, room);
            }
            (other, _) => {
                return Err(refuse(&format!("a value of the type {other}, which is no data")));
            }
        };
        let weight =
            if imported.find_opaque().is_some() { size_of::<Value>() } else { imported.weight() };
        *room = room.checked_sub(weight).ok_or_else(|| refuse("too large a value"))?;
        Ok(imported)
    }

    fn import_number(&self, number: f64) -> std::result::Result<Value, String> {
        if may_be_rounded(number) && !self.given.borrow().contains(&number) {
            return Err(format!("{number}, which may have been rounded; use a BigInt or a string"));
        }
        let is_integer = number.fract() == 0.0 && number.abs() <= SAFE as f64;
        Ok(if is_integer { Value::Int(number as i64) } else { Value::Float(number) })
    }

    fn import_object<'js>(
        &self,
        object: &Object<'js>,
        depth: usize,
        room: &mut usize,
    ) -> Result<Value> {
        if object.is_array() {
            let length: f64 = object.get("length")?;
            let item = |index: u32| self.import_within(object.get(index)?, depth, room);
            return (0..length as u32).map(item).collect::<Result<_>>().map(Value::List);
        }
        if let Some(array) = object.as_typed_array::<u8>() {
            let bytes = (0..array.len() as u32).map(|index| object.get::<_, u8>(index));
            *room = room.saturating_sub(array.len());
            return bytes.collect::<Result<_>>().map(Value::Bytes);
        }
        // A Date says how it is to be written, and so may a script's own class.
        if let Some(method) = object.get::<_, Js<'js>>("toJSON")?.as_function() {
            return self.import_within(method.call((This(object.clone()),))?, depth, room);
        }
        let tag = rquickjs::atom::PredefinedAtom::SymbolToStringTag;
        if let Some(Coerced::<String>(class)) = object.get(tag)? {
            let message = format!("the script gave a {class}; make it an array or a plain object");
            return Err(Exception::throw_type(object.ctx(), &message));
        }
        let mut map = Map::default();
        for entry in object.props::<String, Js<'js>>() {
            let (key, item) = entry?;
            *room = room.saturating_sub(key.len());
            map.insert(key.into(), self.import_within(item, depth, room)?);
        }
        Ok(map.into())
    }
}

/// Whether it could be what is left of a 64-bit integer.
fn may_be_rounded(number: f64) -> bool {
    number.abs() > SAFE as f64 && number.abs() <= u64::MAX as f64
}
