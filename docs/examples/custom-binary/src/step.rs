use mig_core::{Registry, Result, Value};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Field, Kind, Opened, Site, Step, options};
use mig_steps_kettle::{OwnSteps, plugins};

options! {
    struct WordCount {
        /// Field with the text
        text: FieldName = "text_field",
        /// New field
        count: Var = "count_field" or "words",
    }
}

impl Step for WordCount {
    fn open(&self, site: &Site) -> Result<Opened> {
        let index = site.input.index(&self.text)?;
        let fields = site.input.with([Field::new(&self.count, Kind::Integer)]);
        Opened::map(fields, move |row| {
            let words = row[index].as_str().unwrap_or_default().split_whitespace().count();
            row.push(Value::from(words as i64));
            Ok(())
        })
    }
}

pub fn register(registry: &mut Registry) {
    registry.provide(OwnSteps(plugins! { "Transform" { "WordCount" "Count words" WordCount, } }));
}
