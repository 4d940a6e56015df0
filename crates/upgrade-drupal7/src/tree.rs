//! Nested values, written and read briefly.

use mig_core::{Map, Text, Value};
use mig_php::{array, is_empty, to_int, to_text};

/// A [`Value`] in JSON's notation. An expression of several tokens goes in parentheses.
macro_rules! tree {
    ({ $($key:tt : $value:tt),* $(,)? }) => { mig_core::Value::from(map!($($key: $value),*)) };
    ([ $($item:tt),* $(,)? ]) => { mig_core::Value::List(vec![$(tree!($item)),*]) };
    (($value:expr)) => { $crate::tree::Leaf::leaf(&$value) };
    ($value:expr) => { $crate::tree::Leaf::leaf(&$value) };
}

/// As [`tree`], for a [`Map`].
macro_rules! map {
    ($($key:tt : $value:tt),* $(,)?) => {
        mig_core::Map::from_iter([$((mig_core::Text::from(tree!($key).to_string()), tree!($value))),*])
    };
}

/// What [`tree`] can copy.
pub(crate) trait Leaf {
    fn leaf(&self) -> Value;
}

macro_rules! leaves {
    ($($kind:ty),*) => {$(
        impl Leaf for $kind {
            fn leaf(&self) -> Value {
                Value::from(self.to_owned())
            }
        }
    )*};
}

leaves!(bool, i64, str, String, Text, Map, Value);

impl<T: Leaf + ?Sized> Leaf for &T {
    fn leaf(&self) -> Value {
        T::leaf(self)
    }
}

impl<T: Leaf> Leaf for Option<T> {
    fn leaf(&self) -> Value {
        self.as_ref().map(T::leaf).into()
    }
}

impl<T: Leaf> Leaf for Vec<T> {
    fn leaf(&self) -> Value {
        Value::List(self.iter().map(T::leaf).collect())
    }
}

/// Reads what a path such as `settings/max` leads to, as loosely as PHP does.
pub(crate) trait Tree {
    fn child(&self, key: &str) -> Option<&Value>;

    fn at(&self, path: &str) -> &Value {
        let mut keys = path.split('/');
        let first = keys.next().and_then(|key| self.child(key));
        first.and_then(|first| keys.try_fold(first, array::get)).unwrap_or(&Value::Null)
    }

    fn text(&self, path: &str) -> Text {
        to_text(self.at(path)).unwrap_or_default().into()
    }

    fn int(&self, path: &str) -> i64 {
        to_int(self.at(path))
    }

    fn flag(&self, path: &str) -> bool {
        !is_empty(self.at(path))
    }

    /// The values that are ticked in a set of checkboxes.
    fn ticked(&self, path: &str) -> Vec<Text> {
        let ticked = array::values(self.at(path)).filter(|it| !is_empty(it));
        ticked.map(|it| it.to_string().into()).collect()
    }
}

impl Tree for Value {
    fn child(&self, key: &str) -> Option<&Value> {
        array::get(self, key)
    }
}

impl Tree for Map {
    fn child(&self, key: &str) -> Option<&Value> {
        self.get(key)
    }
}

/// Sets what a path leads to.
pub(crate) fn set(map: &mut Map, path: &str, value: Value) {
    let keys: Vec<Text> = path.split('/').map(Into::into).collect();
    array::set_path(map.entry(keys[0].clone()).or_default(), &keys[1..], value);
}
