//! A streaming JSON parser for migrations.
