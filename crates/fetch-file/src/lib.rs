//! Finds and opens the data files that migrations name.
