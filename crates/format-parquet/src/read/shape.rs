//! Puts lists, maps and structs back together from their columns.

use std::ops::Range;

use mig_core::{Error, Map, Result, Text, Type, Value};
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::{Type as Field, TypePtr};

use super::cursor::Cursor;
use super::meaning::Meaning;

const DEEPEST: usize = 100;

/// A field, and where its parts are stored.
#[derive(Clone)]
pub(super) struct Shape {
    /// The definition level from which it is not null.
    defined: i16,
    columns: Range<usize>,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Plain,
    Struct(Vec<(Text, Shape)>),
    /// The item, and the repetition level of all items but the first.
    List(Box<Shape>, i16),
    /// Likewise, with the key and the value of an entry.
    Map(Box<[Shape; 2]>, i16),
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    depth: usize,
}

impl Levels {
    fn repeated(self) -> Self {
        Self { definition: self.definition + 1, repetition: self.repetition + 1, ..self }
    }
}

impl Shape {
    pub fn of_fields(fields: &[TypePtr]) -> Result<Vec<Self>> {
        let mut walk = Walk { columns: 0 };
        fields.iter().map(|field| walk.field(field, Levels::default())).collect()
    }

    /// The same field, once its columns have been copied `from` one list `to` the end of another.
    pub fn moved<T: Clone>(&self, from: &[T], to: &mut Vec<T>) -> Self {
        let mut moved = self.clone();
        moved.shift(self.columns.start, to.len());
        to.extend_from_slice(&from[self.columns.clone()]);
        moved
    }

    fn shift(&mut self, from: usize, to: usize) {
        self.columns = self.columns.start - from + to..self.columns.end - from + to;
        match &mut self.kind {
            Kind::Plain => {}
            Kind::Struct(fields) => fields.iter_mut().for_each(|(_, field)| field.shift(from, to)),
            Kind::List(item, _) => item.shift(from, to),
            Kind::Map(entry, _) => entry.iter_mut().for_each(|part| part.shift(from, to)),
        }
    }

    pub fn is_optional(&self) -> bool {
        self.defined > 0
    }

    pub fn ty(&self, meanings: &[Meaning]) -> Type {
        match &self.kind {
            Kind::Plain => meanings[self.columns.start].ty.clone(),
            Kind::List(item, _) if matches!(item.kind, Kind::Plain) => {
                Type::List(item.ty(meanings).into())
            }
            _ => Type::Json,
        }
    }
}

/// Numbers the columns in the order of the schema.
struct Walk {
    columns: usize,
}

impl Walk {
    fn field(&mut self, field: &Field, mut levels: Levels) -> Result<Shape> {
        if is_repeated(field) {
            let item = self.content(field, levels.repeated())?;
            let columns = item.columns.clone();
            let kind = Kind::List(item.into(), levels.repetition + 1);
            return Ok(Shape { defined: levels.definition, columns, kind });
        }
        levels.definition += i16::from(field.is_optional());
        self.content(field, levels)
    }

    fn content(&mut self, field: &Field, mut levels: Levels) -> Result<Shape> {
        let start = self.columns;
        levels.depth += 1;
        let refuse = |what: &str| Err(Error::fatal(format!("the field `{}` {what}", field.name())));
        let kind = if field.is_primitive() {
            self.columns += 1;
            Kind::Plain
        } else if levels.depth > DEEPEST {
            return refuse(&format!("is nested more than {DEEPEST} levels deep"));
        } else if field.get_fields().is_empty() {
            return refuse("is a group with nothing in it");
        } else if let Some(LogicalType::Variant(_)) = field.get_basic_info().logical_type_ref() {
            return refuse("is a VARIANT, which cannot be read; write it as JSON");
        } else {
            self.group(field, levels)?
        };
        Ok(Shape { defined: levels.definition, columns: start..self.columns, kind })
    }

    /// Follows the rules for older writers in the format's LogicalTypes.md.
    fn group(&mut self, group: &Field, levels: Levels) -> Result<Kind> {
        use ConvertedType::{LIST, MAP, MAP_KEY_VALUE};

        let inside = levels.repeated();
        match (group.get_basic_info().converted_type(), group.get_fields()) {
            (annotation @ (LIST | MAP | MAP_KEY_VALUE), [entry]) if is_repeated(entry) => {
                let is_item =
                    entry.name() == "array" || entry.name() == format!("{}_tuple", group.name());
                let item = match if entry.is_group() { entry.get_fields() } else { &[] } {
                    [key, value] if annotation != LIST => {
                        let entry = [self.field(key, inside)?, self.field(value, inside)?];
                        return Ok(Kind::Map(entry.into(), inside.repetition));
                    }
                    [item] if !is_item && !is_repeated(item) => self.field(item, inside)?,
                    _ => self.content(entry, inside)?,
                };
                Ok(Kind::List(item.into(), inside.repetition))
            }
            (_, fields) => {
                let named = |field: &TypePtr| Ok((field.name().into(), self.field(field, levels)?));
                fields.iter().map(named).collect::<Result<_>>().map(Kind::Struct)
            }
        }
    }
}

fn is_repeated(field: &Field) -> bool {
    let info = field.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}

/// The columns of one row group.
pub(super) struct Assembler {
    cursors: Vec<Cursor>,
    /// What was wrong with a value that was replaced by null.
    pub fault: Option<&'static str>,
}

impl Assembler {
    pub fn new(cursors: Vec<Cursor>) -> Self {
        Self { cursors, fault: None }
    }

    pub fn load(&mut self, rows: usize) -> Result<()> {
        self.cursors.iter_mut().try_for_each(|cursor| cursor.load(rows))
    }

    pub fn value(&mut self, shape: &Shape) -> Result<Value> {
        let first = &mut self.cursors[shape.columns.start];
        if first.definition() < shape.defined {
            return self.pass(shape).map(|()| Value::Null);
        }
        match &shape.kind {
            Kind::Plain => {
                Ok(first.take()?.inspect_err(|cause| self.fault = Some(cause)).unwrap_or_default())
            }
            Kind::Struct(fields) => {
                let named = |(name, field): &(Text, _)| Ok((name.clone(), self.value(field)?));
                fields.iter().map(named).collect::<Result<Map>>().map(Value::from)
            }
            Kind::List(item, level) => {
                self.repeat(shape, *level, |it| it.value(item)).map(Value::List)
            }
            Kind::Map(entry, level) => {
                let [key, value] = &**entry;
                let entry =
                    |it: &mut Self| Ok((it.value(key)?.to_string().into(), it.value(value)?));
                Ok(Map::from_iter(self.repeat(shape, *level, entry)?).into())
            }
        }
    }

    fn repeat<T>(
        &mut self,
        shape: &Shape,
        level: i16,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let first = shape.columns.start;
        if self.cursors[first].definition() == shape.defined {
            return self.pass(shape).map(|()| Vec::new());
        }
        let mut items = vec![item(self)?];
        while self.cursors[first].repetition() == level {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn pass(&mut self, shape: &Shape) -> Result<()> {
        self.cursors[shape.columns.clone()].iter_mut().try_for_each(Cursor::pass)
    }
}
