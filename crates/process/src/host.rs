//! What a pipeline can ask about the entities that its rows will be saved among.

use mig_core::{Error, Map, Place, Result, Session, Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;

/// Stands, in a preview, for an id that only an import would give.
pub const NEW_ID: &str = "<new>";

/// A [`Session`] that also reaches the destination's entities.
pub trait Host: Session {
    /// The entities, with those that earlier rows have made and changed.
    fn entities(&mut self) -> Result<Box<dyn Entities + '_>> {
        Ok(Box::new(NoEntities))
    }

    /// The first part of the id that an earlier import gave to the current row.
    fn own_id(&self) -> Option<&Value> {
        None
    }

    /// Whether some row of the running migration has a destination id that begins with `id`.
    fn has_imported(&mut self, _id: &Value) -> Result<bool> {
        Ok(false)
    }

    /// Is told, in a rehearsal, of an entity that would be made. The value searched for comes first.
    fn foresee_entity(&mut self, _entity_type: &str, _values: &Map) {}

    /// Is told of each step that a value has passed.
    fn passed(&mut self, _passage: Passage<'_>) {}
}

/// A value as one step of a pipeline left it.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    /// The property that is being made.
    pub property: &'a str,
    /// The step's plugin, or `get` for the reading of its `source`.
    pub plugin: &'a str,
    /// Where the step is written.
    pub place: &'a Place,
    /// Whether it is within `sub_process`, whose own passage comes later.
    pub is_nested: bool,
    /// The value.
    pub value: &'a Value,
}

/// Finds, reads and makes entities. Ids are text, as they are in PHP.
///
/// In a rehearsal it may only note a question, and answer that there is nothing.
pub trait Entities {
    /// The ids of the entities that have `value`, lowest first, each with the value that it has.
    fn find(&mut self, search: &Search, value: &str) -> Result<Vec<(Text, Text)>>;

    /// The items of an entity's field, each a map of its properties. None if there is no such entity.
    fn field(&mut self, entity: &FieldOf, id: &str) -> Result<Option<Vec<Value>>>;

    /// Saves a new entity with these field values, and returns its id.
    fn create(&mut self, entity_type: &str, values: Map) -> Result<Text>;

    /// Is told that `count` entities will be made, so that their ids can be reserved together.
    fn expect(&mut self, _entity_type: &str, _count: usize) -> Result<()> {
        Ok(())
    }

    /// How to search by label among what a field of the running migration's entities can refer to.
    fn referable(&mut self, _field: &str, _bundle: Option<&str>) -> Result<Option<Search>> {
        Ok(None)
    }

    /// What the site serves at a path, such as `/node/1`.
    fn page(&mut self, _path: &str) -> Result<Page> {
        Ok(Page::Unknown)
    }

    /// The plugin id of a menu's link to a path or an outside URL.
    fn menu_link(&mut self, _menu: &str, _target: &str) -> Result<Option<Text>> {
        Ok(None)
    }
}

/// A field of an entity type, in one language or the original one.
#[derive(Debug, Clone)]
pub struct FieldOf {
    /// The entity type.
    pub entity_type: Text,
    /// The field.
    pub field: Text,
    /// The translation.
    pub langcode: Option<Text>,
}

/// What is at a path of a site.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Page {
    /// The page of the entity with this type and id.
    Entity(Text, Text),
    /// Some other page.
    Other,
    /// Nothing.
    Missing,
    /// The destination has no routes to tell by.
    Unknown,
}

/// Where to look for a value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Search {
    /// The entity type.
    pub entity_type: Text,
    /// A field, or one of its properties as in `link.uri`. Empty for the id.
    pub field: Text,
    /// How the field is compared with the value.
    pub operator: Operator,
    /// Whether letter case is ignored.
    pub ignore_case: bool,
    /// Another field, usually the bundle, and the values that it must have one of.
    pub within: Option<(Text, Vec<Text>)>,
}

/// The comparisons of Drupal's entity queries that take one value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "each is named after what it does")]
pub enum Operator {
    #[default]
    #[serde(rename = "=", alias = "IN")]
    Equal,
    #[serde(rename = "<>", alias = "!=")]
    Unequal,
    #[serde(rename = "<")]
    Below,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Above,
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = "STARTS_WITH")]
    StartsWith,
    #[serde(rename = "CONTAINS")]
    Contains,
    #[serde(rename = "ENDS_WITH")]
    EndsWith,
    #[serde(rename = "LIKE")]
    Like,
}

/// The entities of a database that is not there yet.
pub struct NoEntities;

impl Entities for NoEntities {
    fn find(&mut self, _: &Search, _: &str) -> Result<Vec<(Text, Text)>> {
        Ok(Vec::new())
    }

    fn field(&mut self, _: &FieldOf, _: &str) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }

    fn create(&mut self, entity_type: &str, _: Map) -> Result<Text> {
        Err(Error::fatal(format!("there is no database to save a `{entity_type}` in")))
    }
}

impl dyn Host + '_ {
    /// Saves a new entity if the row is being imported, and gives its id or what stands for that.
    pub fn create_entity(&mut self, entity_type: &str, values: Map) -> Result<Value> {
        use mig_core::Purpose;
        Ok(match self.purpose() {
            Purpose::Import | Purpose::Stub => self.entities()?.create(entity_type, values)?.into(),
            Purpose::Preview => NEW_ID.into(),
            Purpose::Rehearsal => {
                self.foresee_entity(entity_type, &values);
                Value::Null
            }
            Purpose::Verify => Value::Null,
        })
    }
}
