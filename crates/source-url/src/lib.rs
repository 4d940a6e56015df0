//! The url source: a fetcher and a parser over a list of locations.
