//! Reads HTTP responses as streams.
