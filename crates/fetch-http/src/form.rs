//! Query strings and form bodies as PHP writes them.

use mig_core::Value;
use url::form_urlencoded;

pub(crate) const CONTENT_TYPE: &str = "application/x-www-form-urlencoded";

/// The names and values of a map, with nested ones as `a[b][0]`. Text is taken as a query string.
pub(crate) fn pairs(value: &Value) -> Vec<(String, String)> {
    if let Some(query) = value.as_str() {
        return form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    }
    let mut pairs = Vec::new();
    flatten("", value, &mut pairs);
    pairs
}

fn flatten(name: &str, value: &Value, pairs: &mut Vec<(String, String)>) {
    let below = |key: &str| if name.is_empty() { key.into() } else { format!("{name}[{key}]") };
    match value {
        Value::Null => {}
        Value::Map(map) => map.iter().for_each(|(key, item)| flatten(&below(key), item, pairs)),
        Value::List(list) => {
            for (index, item) in list.iter().enumerate() {
                flatten(&below(&index.to_string()), item, pairs);
            }
        }
        Value::Bool(flag) => pairs.push((name.into(), u8::from(*flag).to_string())),
        scalar => pairs.push((name.into(), scalar.to_string())),
    }
}

pub(crate) fn encode(pairs: &[(String, String)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_values_get_brackets() {
        let value = serde_json::from_str(r#"{"f": {"a": ["x&y", true]}, "n": null}"#).unwrap();
        assert_eq!(encode(&pairs(&value)), "f%5Ba%5D%5B0%5D=x%26y&f%5Ba%5D%5B1%5D=1");
    }
}
