//! Rows and files that pass from one job entry to the next.

use std::sync::Arc;

use mig_core::{Result, Value};
use mig_kettle::options::FieldName;
use mig_kettle::{
    Context, Field, FieldSpec, Kind, Opened, Operator, Out, ResultFile, ResultRows, Row, Site,
    Step, files, options,
};

use crate::fields::Input;

options! {
    pub struct RowsToResult {}

    pub struct RowsFromResult {
        /// Fields
        fields: Vec<FieldSpec> = "fields/field",
    }

    pub struct FilesToResult {
        /// Field with the file's name
        field: FieldName = "filename_field",
        /// Type of file
        kind: String = "file_type" or "GENERAL",
    }

    pub struct FilesFromResult {}
}

struct Keeper(Context, ResultRows);

impl Operator for Keeper {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        self.1.rows.push(row.clone());
        out.push(row)
    }

    fn finish(&mut self, _: &mut Out<'_>) -> Result<()> {
        let mut outcome = self.0.run.outcome.lock();
        let all = Arc::make_mut(outcome.rows.get_or_insert_default());
        if all.rows.is_empty() {
            all.fields = self.1.fields.clone();
        } else if !self.1.rows.is_empty() {
            crate::join::require_alike(&all.fields, &self.1.fields)?;
        }
        all.rows.append(&mut self.1.rows);
        Ok(())
    }
}

impl Step for RowsToResult {
    fn open(&self, site: &Site) -> Result<Opened> {
        let rows = ResultRows { fields: site.input.clone(), rows: Vec::new() };
        Opened::new(site.input.clone(), Keeper(site.context.clone(), rows))
    }
}

impl Step for RowsFromResult {
    fn open(&self, site: &Site) -> Result<Opened> {
        // Rows bring their own fields. The declared ones serve when there are none.
        let given = site.run.previous.rows.clone().unwrap_or_default();
        let is_declared = given.rows.is_empty() && !self.fields.is_empty();
        let fields = if is_declared {
            self.fields.iter().map(FieldSpec::field).collect()
        } else {
            given.fields.clone()
        };
        Opened::source(fields, move |out| {
            given.rows.iter().try_for_each(|row| out.emit(row.iter().cloned()))
        })
    }
}

impl Step for FilesToResult {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (name, kind, context) =
            (Input::new(site, &self.field)?, self.kind.clone(), site.context.clone());
        Opened::map(site.input.clone(), move |row| {
            let file = ResultFile {
                path: context.path(&name.text(row)?)?,
                kind: kind.clone(),
                origin: context.name.to_string(),
            };
            context.run.outcome.lock().add_file(file);
            Ok(())
        })
    }
}

impl Step for FilesFromResult {
    fn open(&self, site: &Site) -> Result<Opened> {
        let texts = ["type", "filename", "path", "parentorigin", "origin", "comment"]
            .map(|name| Field::new(name, Kind::String));
        let run = site.run.clone();
        Opened::source(
            texts.into_iter().chain([Field::new("timestamp", Kind::Date)]).collect(),
            move |out| {
                run.previous.files.iter().try_for_each(|ResultFile { path, kind, origin }| {
                    let name = path.file_name().unwrap_or_default().to_string_lossy();
                    let texts = [kind.as_str(), &name, &files::url_of(path), "", origin, ""]
                        .map(Value::from);
                    out.emit(texts.into_iter().chain([Value::Timestamp(run.started_at)]))
                })
            },
        )
    }
}
