//! Drupal Migrate's process pipeline and its plugins.
