use mig_core::{Registry, Value};
use mig_process::{Halt, ProcessPlugin, Row};

/// Its fields are the plugin's options in the YAML.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Initials {
    #[serde(default)]
    separator: String,
}

impl ProcessPlugin for Initials {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let name = value.as_str().ok_or_else(|| Halt::expected("a name", &value))?;
        let letters = name.split_whitespace().filter_map(|word| word.chars().next());
        Ok(letters.map(String::from).collect::<Vec<_>>().join(&self.separator).into())
    }
}

pub fn register(registry: &mut Registry) {
    registry.add::<dyn ProcessPlugin, Initials>("initials", |plugin, _| Ok(Box::new(plugin)));
}
