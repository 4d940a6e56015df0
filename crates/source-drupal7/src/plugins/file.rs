use mig_core::{Build, Config, Result, Source, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::site::text;
use crate::source::{Reading, integer, source};

/// The managed files of a [Drupal 7 site](drupal7.md) that are not temporary, oldest first, by `fid`.
/// It adds `filepath`, the path from the old web root, from which `constants/source_base_path` is cut.
///
/// ```yaml
/// source: {plugin: d7_file, scheme: public, constants: {source_base_path: /var/www/old}}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Only the files with these schemes, such as `public`.
    #[serde(default)]
    scheme: Vec<Text>,
}

pub(super) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let config = build.config();
    let base = config.get("constants").and_then(|constants| constants.get("source_base_path"));
    let base = Text::from(base.and_then(Config::as_str).unwrap_or_default());
    source(build, "file", [integer("fid")], move |site| {
        let mut query = site.all_of("file_managed", "f")?.filter("f.uri NOT LIKE 'temporary://%'");
        if !options.scheme.is_empty() {
            let starts: Vec<_> =
                options.scheme.iter().map(|it| format!("{}://", it.trim_end())).collect();
            let test =
                |start: &String| format!("substring(f.uri, 1, {}) = ?", start.chars().count());
            let tests: Vec<_> = starts.iter().map(test).collect();
            query = query.filter_with(&tests.join(" OR "), &starts);
        }
        let public = site.find_variable("file_public_path").unwrap_or("sites/default/files".into());
        let (private, base) = (site.variable("file_private_path"), base.clone());
        Ok(Reading::new(query.sorted_by("timestamp"), "filepath", move |_, batch| {
            for mut file in batch.records() {
                let path = file.text("uri").replace("public:/", text(&public));
                file.set(
                    "filepath",
                    path.replace("private:/", text(&private)).replacen(&*base, "", 1),
                );
            }
            Ok(())
        }))
    })
}
