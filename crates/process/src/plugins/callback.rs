use std::sync::Arc;

use mig_core::{Build, Result, Value};
use mig_php::{Function, Timezone};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Calls one of the [PHP functions on offer](#callables). Scalars are coerced as in non-strict PHP.
/// To give a whole source list to an array function, put `single_value` first.
///
/// ```yaml
/// process:
///   name: {plugin: callback, source: name, callable: trim}
///   price: {plugin: callback, source: [price, decimals], callable: number_format, unpack_source: true}
/// input: {name: " Tea ", price: 1234.5, decimals: 2}
/// output: {name: Tea, price: "1,234.50"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A function's name, `Class::method` or `[Class, method]`.
    callable: Value,
    /// The value is the list of arguments, and not the only argument.
    #[serde(default)]
    unpack_source: bool,
}

struct Callback {
    function: &'static Function,
    unpack_source: bool,
    zone: Arc<Timezone>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let (config, unpack_source) = (build.config(), options.unpack_source);
    let place = config.place_of("callable");
    let function = Function::from_value(&options.callable).map_err(|error| error.at(place))?;
    if !unpack_source && let Err(error) = function.check_arity(1) {
        build.warn(
            error.at(place).with_hint("list them in `source`, and set `unpack_source: true`"),
        );
    }
    Ok(Box::new(Callback { function, unpack_source, zone: build.registry().service() }))
}

impl ProcessPlugin for Callback {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        Ok(if self.unpack_source {
            self.function.call(&mut super::into_list(value)?, &self.zone)?
        } else {
            self.function.call(&mut [value], &self.zone)?
        })
    }
}
