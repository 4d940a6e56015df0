//! PHP's rules for values: coercion, arrays and serialize.
