//! A streaming CSV reader, and the csv source.
