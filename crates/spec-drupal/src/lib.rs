//! Reads Drupal migration files and turns them into runnable migrations.
