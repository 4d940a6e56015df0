-- The system views that the driver reads. Every id is a name.
PRAGMA journal_mode = WAL;

CREATE TABLE `sys::databases` (name, snapshot_isolation_state DEFAULT 1);
CREATE TABLE `sys::schemas` (name COLLATE NOCASE UNIQUE);
INSERT INTO `sys::schemas` VALUES ('dbo');

CREATE TABLE `sys::columns` (
    column_id INTEGER PRIMARY KEY, object_id COLLATE NOCASE, name COLLATE NOCASE, system_type_id,
    max_length, precision, scale, collation_name, is_nullable, is_identity, definition,
    user_type_id AS (system_type_id), is_computed AS (0));
CREATE TABLE `sys::index_columns` (
    object_id COLLATE NOCASE, index_id COLLATE NOCASE, key_ordinal, column_id,
    is_primary_key, is_unique, filter_definition, UNIQUE (object_id, index_id, key_ordinal));
CREATE TABLE `sys::foreign_key_columns` (
    object_id COLLATE NOCASE, name COLLATE NOCASE, constraint_column_id, parent_column_id,
    referenced_object_id COLLATE NOCASE, referenced_column_id, on_delete, on_update, is_not_trusted,
    constraint_object_id AS (object_id || name), UNIQUE (name, constraint_column_id));

CREATE VIEW `sys::objects` AS
    SELECT DISTINCT object_id, object_name(object_id) AS name, 'U' AS type, 0 AS parent_object_id,
        0 AS is_ms_shipped
    FROM `sys::columns`;
CREATE VIEW `sys::default_constraints` AS
    SELECT object_id AS parent_object_id, column_id AS parent_column_id, definition FROM `sys::columns`;
CREATE VIEW `sys::indexes` AS
    SELECT *, index_id AS name, 2 AS type, 0 AS is_disabled FROM `sys::index_columns` WHERE key_ordinal = 1;
CREATE VIEW `sys::foreign_keys` AS
    SELECT constraint_object_id AS object_id, name, object_id AS parent_object_id, referenced_object_id,
        on_delete AS delete_referential_action_desc, on_update AS update_referential_action_desc,
        is_not_trusted, 0 AS is_disabled
    FROM `sys::foreign_key_columns` WHERE constraint_column_id = 1;
CREATE VIEW `sys::identity_columns` AS
    SELECT name COLLATE NOCASE AS object_id, seq AS last_value FROM sqlite_sequence;
CREATE VIEW `INFORMATION_SCHEMA::TABLES` AS
    SELECT object_schema_name(object_id) AS TABLE_SCHEMA, name AS TABLE_NAME, 'BASE TABLE' AS TABLE_TYPE
    FROM `sys::objects`;
CREATE VIEW `INFORMATION_SCHEMA::COLUMNS` AS
    SELECT object_schema_name(object_id) AS TABLE_SCHEMA, object_name(object_id) AS TABLE_NAME,
        name AS COLUMN_NAME, column_id AS ORDINAL_POSITION
    FROM `sys::columns`;

-- It has no statistics, views or grants. The last column makes SQLite create `sqlite_sequence`.
CREATE TABLE `sys::partitions` (object_id, index_id, rows);
CREATE TABLE `sys::sql_expression_dependencies` (referencing_id, referenced_id);
CREATE TABLE `sys::database_permissions` (
    class, major_id, grantee_principal_id INTEGER PRIMARY KEY AUTOINCREMENT);
