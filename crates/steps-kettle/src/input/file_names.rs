//! Steps that look at files without reading them.

use std::path::{Path, PathBuf};

use mig_core::{Error, Result, Value};
use mig_java::Regex;
use mig_kettle::files::Wildcard;
use mig_kettle::options::{FieldName, Pattern, Var, Zipped};
use mig_kettle::{Context, Field, Kind, Opened, Site, Step, choices, options};

use super::reader::Fact;
use crate::fields::Input;

choices! {
    pub enum Wanted { All = "all_files", Files = "only_files", Folders = "only_folders", }
}

options! {
    pub struct GetFileNames {
        /// Files
        files: Zipped<Wildcard> = "file",
        /// Take
        wanted: Wanted = "filter/filterfiletype" new "all_files",
        /// Take the name from a field
        is_in_field: bool = "filefield",
        /// Field with the name
        name_field: FieldName = "filename_Field",
        /// Field with the names to take
        include_field: FieldName = "wildcard_Field",
        /// Field with the names to leave out
        exclude_field: FieldName = "exclude_wildcard_Field",
        /// Its subfolders too
        is_deep: bool = "dynamic_include_subfolders",
        /// Go on without a word if there is no file
        may_lack: bool = "doNotFailIfNoFile",
        /// Fail if there is no file
        must_find: bool = "exceptionIfNoFiles",
        /// Number the rows
        is_numbered: bool = "rownum",
        /// Number field
        number_field: Var = "rownum_field",
        /// Most rows
        limit: u64 = "limit" new "0",
        /// Add the files to the result
        adds_result: bool = "isaddresult" new "Y",
    }

    pub struct FileExists {
        /// Field with the name
        field: FieldName = "filenamefield",
        /// Result field
        result: Var = "resultfieldname" new "result",
        /// Add the type
        has_type: bool = "includefiletype",
        /// Type field
        type_field: Var = "filetypefieldname",
        /// Add the file to the result
        adds_result: bool = "addresultfilenames",
    }
}

fn type_of(path: &Path) -> Value {
    if path.is_dir() { "folder" } else { "file" }.into()
}

type Describe = fn(&Path, &Context) -> Value;

const FIELDS: [(&str, Kind, Describe); 13] = [
    ("filename", Kind::String, |path, it| Fact::Path.of(path, it)),
    ("short_filename", Kind::String, |path, it| Fact::ShortName.of(path, it)),
    ("path", Kind::String, |path, it| Fact::Folder.of(path, it)),
    ("type", Kind::String, |path, _| type_of(path)),
    ("exists", Kind::Boolean, |path, _| path.exists().into()),
    ("ishidden", Kind::Boolean, |path, it| Fact::IsHidden.of(path, it)),
    ("isreadable", Kind::Boolean, |path, _| {
        (path.is_dir() || (path.is_file() && std::fs::File::open(path).is_ok())).into()
    }),
    ("iswriteable", Kind::Boolean, |path, _| {
        path.metadata().is_ok_and(|it| !it.permissions().readonly()).into()
    }),
    ("lastmodifiedtime", Kind::Date, |path, it| Fact::Modified.of(path, it)),
    ("size", Kind::Integer, |path, it| Fact::Size.of(path, it)),
    ("extension", Kind::String, |path, it| Fact::Extension.of(path, it)),
    ("uri", Kind::String, |path, it| Fact::Url.of(path, it)),
    ("rooturi", Kind::String, |path, it| Fact::Root.of(path, it)),
];

impl GetFileNames {
    fn list(&self, wildcard: &Wildcard, context: &Context) -> Result<Vec<PathBuf>> {
        let mut found = wildcard.list(context)?;
        found.retain(|path| {
            self.wanted == Wanted::All || path.is_dir() == (self.wanted == Wanted::Folders)
        });
        if found.is_empty() && (wildcard.is_required || (self.must_find && !self.may_lack)) {
            return Err(Error::fatal(format!("no file was found at {}", &*wildcard.name)));
        } else if found.is_empty() && !self.may_lack {
            context.losses.note("", "no file was found");
        }
        Ok(found)
    }

    fn wildcard(
        &self,
        row: &[Value],
        inputs: &[Option<Input>; 3],
        context: &Context,
    ) -> Result<Wildcard> {
        let text = |at: usize| {
            inputs[at].as_ref().map_or(Ok(String::new()), |it| {
                it.text(row).map(|text| context.variables.substitute(&text))
            })
        };
        let pattern =
            |text: String| (!text.is_empty()).then(|| Regex::whole(&text)).transpose().map(Pattern);
        Ok(Wildcard {
            name: Var(text(0)?),
            include: pattern(text(1)?)?,
            exclude: pattern(text(2)?)?,
            is_required: false,
            is_deep: self.is_deep,
        })
    }
}

impl Step for GetFileNames {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (options, context, mut count) = (self.clone(), site.context.clone(), 0);
        let passed = if self.is_in_field { site.input.clone() } else { Default::default() };
        let mut fields = passed.with(FIELDS.map(|(name, kind, _)| Field::new(name, kind)));
        let is_numbered = self.is_numbered && fields.add(&self.number_field, Kind::Integer);
        let mut emit = move |head: &[Value], paths: &[PathBuf], out: &mut mig_kettle::Out<'_>| {
            for path in paths {
                count += 1;
                if options.limit > 0 && count > options.limit {
                    break;
                } else if options.adds_result {
                    context.add_result_file(path);
                }
                out.emit(
                    head.iter()
                        .cloned()
                        .chain(FIELDS.map(|(.., of)| of(path, &context)))
                        .chain(is_numbered.then_some(count.into())),
                )?;
            }
            Ok(())
        };
        if !self.is_in_field {
            let listed =
                self.files.0.iter().filter(|it| !it.name.is_empty()).map(|it| self.list(it, site));
            let paths = listed.collect::<Result<Vec<_>>>()?.concat();
            return Opened::source(fields, move |out| emit(&[], &paths, out));
        }
        let inputs = [
            Some(Input::new(site, &self.name_field)?),
            Input::optional(site, &self.include_field)?,
            Input::optional(site, &self.exclude_field)?,
        ];
        let (options, context) = (self.clone(), site.context.clone());
        Opened::each(fields, move |row, out| {
            emit(row, &options.list(&options.wildcard(row, &inputs, &context)?, &context)?, out)
        })
    }
}

impl Step for FileExists {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (input, mut fields) = (
            Input::new(site, &self.field)?,
            site.input.with([Field::new(&self.result, Kind::Boolean)]),
        );
        let has_type = self.has_type && fields.add(&self.type_field, Kind::String);
        let (context, adds_result) = (site.context.clone(), self.adds_result);
        Opened::map(fields, move |row| {
            let path = (!input.is_null(row))
                .then(|| context.path(&input.text(row)?))
                .transpose()?
                .filter(|path| path.exists());
            path.iter()
                .filter(|path| adds_result && path.is_file())
                .for_each(|path| context.add_result_file(path));
            row.push(path.is_some().into());
            row.extend(path.filter(|_| has_type).map(|path| type_of(&path)));
            Ok(())
        })
    }
}
