//! Lends a group's `shared_configuration` to its migrations.

use mig_core::{Config, ConfigEntry, ConfigKind};

/// Merges recursively, and the migration's own values win. As in Drupal, the group's keys come
/// first, and lists merge by position.
pub(crate) fn merge(shared: &Config, own: &Config) -> Config {
    let kind = match (shared.kind(), own.kind()) {
        (ConfigKind::List(shared), ConfigKind::List(own)) => {
            let longer = if shared.len() > own.len() { shared } else { own };
            let merged = shared.iter().zip(own).map(|(shared, own)| merge(shared, own));
            ConfigKind::List(
                merged.chain(longer[shared.len().min(own.len())..].iter().cloned()).collect(),
            )
        }
        (ConfigKind::Scalar(_), _) | (_, ConfigKind::Scalar(_)) => return own.clone(),
        _ => {
            let mut merged = entries(shared);
            for entry in entries(own) {
                match merged.iter_mut().find(|it| it.key == entry.key) {
                    Some(both) => {
                        *both = ConfigEntry { value: merge(&both.value, &entry.value), ..entry }
                    }
                    None => merged.push(entry),
                }
            }
            ConfigKind::Map(merged)
        }
    };
    Config::new(kind, own.place().clone())
}

/// Merges into a whole migration. An export writes null for each key that the group fills in.
pub(crate) fn inherit(shared: &Config, migration: &Config) -> Config {
    let set = migration.entries().iter().filter(|entry| !entry.value.is_null()).cloned();
    merge(shared, &Config::new(ConfigKind::Map(set.collect()), migration.place().clone()))
}

/// PHP has one array type, so a list is a map with the keys 0, 1, …
fn entries(config: &Config) -> Vec<ConfigEntry> {
    let ConfigKind::List(items) = config.kind() else { return config.entries().to_vec() };
    let entry = |(index, item): (usize, &Config)| ConfigEntry {
        key: index.to_string().into(),
        place: item.place().clone(),
        value: item.clone(),
    };
    items.iter().enumerate().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_yaml;

    #[test]
    fn the_migration_wins_and_lists_merge_by_position() {
        let parse = |yaml: &str| parse_yaml("t.yml".into(), yaml.into()).unwrap();
        let shared =
            parse("{tags: [x, y], process: {a: [{plugin: p, n: 1}], b: b}, source: {k: 1}}");
        let own = parse("{process: {c: c, a: [{n: 2}]}, tags: [mine], source: null}");
        assert_eq!(
            inherit(&shared, &own).to_value().to_string(),
            r#"{"tags":["mine","y"],"process":{"a":[{"plugin":"p","n":2}],"b":"b","c":"c"},"source":{"k":1}}"#
        );
    }
}
