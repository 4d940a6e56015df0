//! What a row can tell about the file that it came from.

use std::path::Path;

use mig_core::Value;
use mig_kettle::options::Var;
use mig_kettle::{Context, Kind, files, options};

options! {
    /// Fields that describe the file that a row came from.
    pub struct FileFacts {
        /// Field for the short name
        short_name: Var = "shortFileFieldName",
        /// Field for the extension
        extension: Var = "extensionFieldName",
        /// Field for the folder
        folder: Var = "pathFieldName",
        /// Field for the size
        size: Var = "sizeFieldName",
        /// Field for whether it is hidden
        hidden: Var = "hiddenFieldName",
        /// Field for the time of its last change
        modified: Var = "lastModificationTimeFieldName",
        /// Field for its URL
        url: Var = "uriNameFieldName",
        /// Field for its root's URL
        root: Var = "rootUriNameFieldName",
    }
}

/// What a field after the cells holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Fact {
    Path,
    RowNumber,
    ShortName,
    Extension,
    Folder,
    Size,
    IsHidden,
    Modified,
    Url,
    Root,
}

impl Fact {
    pub fn kind(self) -> Kind {
        match self {
            Self::RowNumber | Self::Size => Kind::Integer,
            Self::IsHidden => Kind::Boolean,
            Self::Modified => Kind::Date,
            _ => Kind::String,
        }
    }

    pub fn of(self, path: &Path, context: &Context) -> Value {
        let text = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default().to_string_lossy().as_ref().into()
        };
        let modified = || jiff::Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok();
        match self {
            Self::Path => text(Some(path.as_os_str())),
            Self::RowNumber => Value::Null,
            Self::ShortName => text(path.file_name()),
            Self::Extension => text(path.extension()),
            Self::Folder => text(path.parent().map(Path::as_os_str)),
            Self::Size => path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()).into(),
            Self::IsHidden => path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                .into(),
            Self::Modified => {
                modified().map(|it| Value::Timestamp(context.zone().to_datetime(it))).into()
            }
            Self::Url => files::url_of(path).into(),
            Self::Root => "file:///".into(),
        }
    }
}

impl FileFacts {
    pub fn all(&self) -> [(&str, Fact); 8] {
        [
            (&self.short_name, Fact::ShortName),
            (&self.extension, Fact::Extension),
            (&self.folder, Fact::Folder),
            (&self.size, Fact::Size),
            (&self.hidden, Fact::IsHidden),
            (&self.modified, Fact::Modified),
            (&self.url, Fact::Url),
            (&self.root, Fact::Root),
        ]
    }
}
