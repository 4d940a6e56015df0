//! Drupal Migrate's `process` section: pipelines of small plugins that turn a source row into
//! destination properties. It reaches a database only through a [`Host`].
//!
//! ```
//! use mig_core::{Build, Config, Map, Place, Registry, Schema, Value};
//! use mig_process::{Detached, Pipeline};
//!
//! let mut registry = Registry::default();
//! mig_process::register(&mut registry);
//! let process = r#"{"name": {"plugin": "concat", "source": ["first", "last"], "delimiter": " "}}"#;
//! let process = Config::from_value(serde_json::from_str(process).unwrap(), &Place::default());
//! let pipeline = Pipeline::build(&process, &mut Build::new(&registry));
//!
//! let binding = pipeline.bind(Schema::untyped(["first", "last"]).into(), Map::default().into());
//! let mut properties = Vec::new();
//! pipeline.run(&binding, &["Ada".into(), "Byron".into()], &mut Detached, &mut properties).unwrap();
//! assert_eq!(properties, [Value::from("Ada Byron")]);
//! ```

mod compile;
mod host;
mod name;
mod pipeline;
mod plugin;
mod plugins;
mod row;

pub use host::{Entities, FieldOf, Host, NEW_ID, NoEntities, Operator, Page, Passage, Search};
pub use name::Name;
pub use pipeline::{Pipeline, Rehearsal};
pub use plugin::{Halt, ProcessPlugin, Uses};
pub use plugins::{is_blank_id, looked_up_id, register};
pub use row::{Binding, Detached, Row};
