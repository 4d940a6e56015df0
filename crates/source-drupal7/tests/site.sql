-- A small, made-up Drupal 7 site with the table prefix `old_`, in SQL that every engine takes.
-- Its tables have only the columns that are read.

CREATE TABLE old_system (name varchar(99), type varchar(99), status int);
INSERT INTO old_system VALUES
  ('system', 'module', 1),
  ('node', 'module', 1),
  ('user', 'module', 1),
  ('field', 'module', 1),
  ('field_sql_storage', 'module', 1),
  ('taxonomy', 'module', 1),
  ('file', 'module', 1),
  ('comment', 'module', 1),
  ('path', 'module', 1),
  ('menu', 'module', 1),
  ('block', 'module', 1),
  ('entity_translation', 'module', 1),
  ('title', 'module', 0);

CREATE TABLE old_variable (name varchar(99), value text);
INSERT INTO old_variable VALUES
  ('site_name', 's:8:"Tea Room";'),
  ('language_default', 'O:8:"stdClass":1:{s:8:"language";s:2:"de";}'),
  ('entity_translation_entity_types', 'a:1:{s:4:"node";s:4:"node";}'),
  ('language_content_type_tea', 's:1:"4";'),
  ('language_content_type_note', 's:1:"2";'),
  ('node_options_tea', 'a:2:{i:0;s:6:"status";i:1;s:8:"revision";}'),
  ('file_private_path', 's:10:"../private";'),
  ('forum_nav_vocabulary', 'i:2;'),
  ('damaged', 'a:1:{');

CREATE TABLE old_languages (language varchar(99), name varchar(99), direction int, enabled int, weight int);
INSERT INTO old_languages VALUES
  ('de', 'German', 0, 1, 0),
  ('fr', 'French', 0, 1, 1);

CREATE TABLE old_filter_format (format varchar(99), name varchar(99), status int, weight int);
INSERT INTO old_filter_format VALUES ('simple', 'Simple', 1, 0);

CREATE TABLE old_filter (format varchar(99), name varchar(99), weight int, status int, settings text);
INSERT INTO old_filter VALUES
  ('simple', 'filter_html', 0, 1, 'a:1:{s:12:"allowed_html";s:8:"<a> <em>";}'),
  ('simple', 'filter_autop', 1, 1, 'a:0:{}');

CREATE TABLE old_node_type (type varchar(99), name varchar(99), description text, help text, title_label varchar(99));
INSERT INTO old_node_type VALUES
  ('tea', 'Tea', 'Leaves: "dried"', '', 'Name'),
  ('note', 'Note', '', '', 'Title');

CREATE TABLE old_node (nid int, vid int, type varchar(99), language varchar(99), uid int, status int, created int, changed int, comment int, promote int, sticky int, tnid int, translate int);
INSERT INTO old_node VALUES
  (1, 2, 'tea', 'de', 2, 1, 100, 200, 2, 0, 0, 0, 0),
  (2, 3, 'note', 'de', 1, 1, 110, 110, 0, 1, 0, 2, 0),
  (3, 4, 'note', 'fr', 1, 0, 120, 120, 0, 0, 0, 2, 0);

CREATE TABLE old_node_revision (nid int, vid int, uid int, title varchar(99), log text, timestamp int);
INSERT INTO old_node_revision VALUES
  (1, 1, 1, 'Grün', '', 100),
  (1, 2, 2, 'Grüntee', 'Longer', 200),
  (2, 3, 1, 'Notiz', '', 110),
  (3, 4, 1, 'Remarque', '', 120);

CREATE TABLE old_entity_translation (entity_type varchar(99), entity_id int, revision_id int, language varchar(99), source varchar(99), uid int, status int, translate int, created int, changed int);
INSERT INTO old_entity_translation VALUES
  ('node', 1, 2, 'de', '', 2, 1, 0, 100, 200),
  ('node', 1, 2, 'fr', 'de', 1, 1, 0, 150, 160);

CREATE TABLE old_entity_translation_revision (entity_type varchar(99), entity_id int, revision_id int, language varchar(99), source varchar(99), uid int, status int, translate int, created int, changed int);
INSERT INTO old_entity_translation_revision VALUES
  ('node', 1, 2, 'de', '', 2, 1, 0, 100, 200),
  ('node', 1, 2, 'fr', 'de', 1, 1, 0, 150, 160),
  ('bean', 2, 3, 'de', '', 1, 1, 0, 1, 1);

CREATE TABLE old_field_config (id int, field_name varchar(99), type varchar(99), active int, storage_active int, data text, cardinality int, translatable int, deleted int);
INSERT INTO old_field_config VALUES
  (1, 'body', 'text_with_summary', 1, 1, 'a:2:{s:8:"settings";a:0:{}s:12:"translatable";i:1;}', 1, 1, 0),
  (2, 'field_origin', 'taxonomy_term_reference', 1, 1, 'a:2:{s:8:"settings";a:1:{s:14:"allowed_values";a:1:{i:0;a:1:{s:10:"vocabulary";s:6:"places";}}}s:12:"translatable";i:0;}', -1, 0, 0),
  (3, 'field_price', 'number_decimal', 1, 1, 'a:2:{s:8:"settings";a:2:{s:9:"precision";i:6;s:5:"scale";i:2;}s:12:"translatable";i:0;}', 1, 0, 0),
  (4, 'comment_body', 'text_long', 1, 1, 'a:2:{s:8:"settings";a:0:{}s:12:"translatable";i:0;}', 1, 0, 0),
  (5, 'field_map', 'geofield', 1, 1, 'a:2:{s:8:"settings";a:0:{}s:12:"translatable";i:0;}', 1, 0, 0);

CREATE TABLE old_field_config_instance (id int, field_id int, field_name varchar(99), entity_type varchar(99), bundle varchar(99), data text, deleted int);
INSERT INTO old_field_config_instance VALUES
  (1, 1, 'body', 'node', 'tea', 'a:2:{s:5:"label";s:4:"Text";s:8:"settings";a:1:{s:15:"text_processing";i:1;}}', 0),
  (2, 1, 'body', 'node', 'note', 'a:2:{s:5:"label";s:4:"Body";s:8:"settings";a:1:{s:15:"text_processing";i:1;}}', 0),
  (3, 2, 'field_origin', 'node', 'tea', 'a:2:{s:5:"label";s:6:"Origin";s:8:"settings";a:0:{}}', 0),
  (4, 3, 'field_price', 'node', 'tea', 'a:2:{s:5:"label";s:5:"Price";s:8:"settings";a:0:{}}', 0),
  (5, 3, 'field_price', 'node', 'note', 'a:2:{s:5:"label";s:5:"Price";s:8:"settings";a:0:{}}', 1),
  (6, 4, 'comment_body', 'comment', 'comment_node_tea', 'a:2:{s:5:"label";s:7:"Comment";s:8:"settings";a:1:{s:15:"text_processing";i:1;}}', 0),
  (7, 5, 'field_map', 'taxonomy_term', 'places', 'a:2:{s:5:"label";s:3:"Map";s:8:"settings";a:0:{}}', 0);

CREATE TABLE old_field_revision_body (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, body_value text, body_summary text, body_format varchar(99));
INSERT INTO old_field_revision_body VALUES
  ('node', 0, 1, 1, 'de', 0, 'alt', '', 'simple'),
  ('node', 0, 1, 2, 'fr', 0, 'doux', '', 'simple'),
  ('node', 0, 1, 2, 'de', 0, 'mild', '', 'simple'),
  ('node', 0, 2, 3, 'und', 0, 'eins', NULL, 'simple'),
  ('node', 1, 3, 4, 'und', 0, 'deleted', NULL, 'simple');

CREATE TABLE old_field_revision_field_origin (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, field_origin_tid int);
INSERT INTO old_field_revision_field_origin VALUES
  ('node', 0, 1, 2, 'und', 2, 1),
  ('node', 0, 1, 2, 'und', 0, 2),
  ('user', 0, 1, 2, 'und', 1, 1);

CREATE TABLE old_field_revision_field_price (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, field_price_value decimal(6,2));
INSERT INTO old_field_revision_field_price VALUES ('node', 0, 1, 2, 'und', 0, 4.25);

CREATE TABLE old_field_data_body (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, body_value text, body_summary text, body_format varchar(99));
INSERT INTO old_field_data_body VALUES ('node', 0, 2, 3, 'und', 0, 'jetzt', '', 'simple');

CREATE TABLE old_field_data_field_origin (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, field_origin_tid int);

CREATE TABLE old_field_data_field_price (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, field_price_value decimal(6,2));

CREATE TABLE old_field_data_comment_body (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, comment_body_value text, comment_body_format varchar(99));
INSERT INTO old_field_data_comment_body VALUES ('comment', 0, 1, 1, 'und', 0, 'Gut', 'simple');

CREATE TABLE old_field_data_field_map (entity_type varchar(99), deleted int, entity_id int, revision_id int, language varchar(99), delta int, field_map_wkt varchar(99));
INSERT INTO old_field_data_field_map VALUES ('taxonomy_term', 0, 2, 2, 'und', 0, 'POINT (135 34)');

CREATE TABLE old_comment (cid int, pid int, nid int, uid int, subject varchar(99), hostname varchar(99), created int, changed int, status int, thread varchar(99), name varchar(99), mail varchar(99), homepage varchar(99), language varchar(99));
INSERT INTO old_comment VALUES
  (1, 0, 1, 2, 'Später', '', 400, 400, 1, '02/', 'ann', '', '', 'de'),
  (2, 0, 1, 0, 'Früher', '', 300, 300, 0, '01/', 'Gast', '', '', 'de');

CREATE TABLE old_users (uid int, name varchar(99), pass varchar(99), mail varchar(99), created int, access int, login int, status int, timezone varchar(99), language varchar(99), picture int, init varchar(99), data text);
INSERT INTO old_users VALUES
  (0, '', '', '', 0, 0, 0, 0, NULL, '', 0, '', NULL),
  (1, 'root', '$S$D', 'root@example.org', 1, 0, 0, 1, NULL, '', 0, '', NULL),
  (2, 'ann', '$S$E', 'ann@example.org', 2, 0, 0, 1, 'Europe/Vienna', 'fr', 0, '', 'a:1:{s:7:"contact";i:1;}');

CREATE TABLE old_role (rid int, name varchar(99), weight int);
INSERT INTO old_role VALUES
  (1, 'anonymous user', 0),
  (2, 'authenticated user', 1),
  (3, 'Tea taster', 2);

CREATE TABLE old_role_permission (rid int, permission varchar(99));
INSERT INTO old_role_permission VALUES
  (1, 'access content'),
  (3, 'edit any tea content'),
  (3, 'brew');

CREATE TABLE old_users_roles (uid int, rid int);
INSERT INTO old_users_roles VALUES (2, 3);

CREATE TABLE old_profile_field (fid int, name varchar(99), type varchar(99));
INSERT INTO old_profile_field VALUES
  (1, 'profile_born', 'date'),
  (2, 'profile_likes', 'list'),
  (3, 'profile_town', 'textfield');

CREATE TABLE old_profile_value (fid int, uid int, value text);
INSERT INTO old_profile_value VALUES
  (1, 2, 'a:3:{s:5:"month";s:1:"2";s:3:"day";s:2:"31";s:4:"year";s:4:"1999";}'),
  (2, 2, 'green,,black'),
  (3, 2, 'Graz');

CREATE TABLE old_taxonomy_vocabulary (vid int, name varchar(99), description text, hierarchy int, module varchar(99), weight int, machine_name varchar(99));
INSERT INTO old_taxonomy_vocabulary VALUES
  (1, 'Places', '', 1, 'taxonomy', 0, 'places'),
  (2, 'Forums', '', 1, 'forum', 0, 'forums');

CREATE TABLE old_taxonomy_term_data (tid int, vid int, name varchar(99), description text, format varchar(99), weight int);
INSERT INTO old_taxonomy_term_data VALUES
  (1, 1, 'Uji', '', NULL, 0),
  (2, 1, 'Japan', 'Inseln', 'simple', 1);

CREATE TABLE old_taxonomy_term_hierarchy (tid int, parent int);
INSERT INTO old_taxonomy_term_hierarchy VALUES
  (1, 2),
  (2, 0);

CREATE TABLE old_file_managed (fid int, uid int, filename varchar(99), uri varchar(99), filemime varchar(99), status int, timestamp int);
INSERT INTO old_file_managed VALUES
  (1, 1, 'b.txt', 'private://b.txt', 'text/plain', 1, 20),
  (2, 1, 'a.txt', 'public://a.txt', 'text/plain', 1, 10),
  (3, 1, 't.txt', 'temporary://t.txt', 'text/plain', 0, 30);

CREATE TABLE old_url_alias (pid int, source varchar(99), alias varchar(99), language varchar(99));
INSERT INTO old_url_alias VALUES
  (1, 'node/1', 'tee/gruen', 'de'),
  (2, 'node/3', 'remarque', 'fr');

CREATE TABLE old_block_custom (bid int, body text, info varchar(99), format varchar(99));
INSERT INTO old_block_custom VALUES (1, 'Offen', 'Zeiten', 'simple');

CREATE TABLE old_menu_custom (menu_name varchar(99), title varchar(99), description text);
INSERT INTO old_menu_custom VALUES ('menu-shop', 'Shop', '');

CREATE TABLE old_menu_links (menu_name varchar(99), mlid int, plid int, link_path varchar(99), router_path varchar(99), link_title varchar(99), options text, module varchar(99), hidden int, expanded int, weight int, depth int, customized int);
INSERT INTO old_menu_links VALUES
  ('menu-shop', 1, 2, 'node/1', 'node/%', 'Tee', 'a:1:{s:8:"langcode";s:2:"fr";}', 'menu', 1, 0, 0, 2, 0),
  ('menu-shop', 2, 0, '<front>', '', 'Start', 'a:1:{s:10:"attributes";a:1:{s:5:"title";s:4:"Hier";}}', 'menu', 0, 1, 0, 1, 0),
  ('management', 3, 0, 'admin', 'admin', 'Admin', 'a:0:{}', 'system', 0, 0, 0, 1, 0),
  ('shortcut-set-1', 4, 0, 'node/add', 'node/add', 'Add', 'a:0:{}', 'menu', 0, 0, 0, 1, 1);
