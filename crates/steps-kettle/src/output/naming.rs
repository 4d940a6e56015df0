//! The names of output files, and a step that fills one file after another.

use std::path::{Path, PathBuf};

use mig_core::{Result, Value};
use mig_java::DateMask;
use mig_kettle::options::{IfGiven, Unsupported, Var};
use mig_kettle::{Context, Operator, Out, Row, Site, files, options};

options! {
    pub struct Naming {
        /// File, without its extension
        name: Var = "name",
        /// Extension
        extension: Var = "extention",
        /// Add the number of the step's copy
        has_copy: bool = "split",
        /// Add the date
        has_date: bool = "add_date",
        /// Add the time
        has_time: bool = "add_time",
        /// Add the date in this format
        mask: IfGiven<String> = "SpecifyFormat?date_time_format",
        /// Start a new file every so many rows
        rows_each: u64 = "splitevery" new "0",
        /// Write to a servlet
        _servlet: Unsupported = "servlet_output",
        /// Run as a command
        _command: Unsupported = "is_command",
    }
}

/// What is added to a file's name for the time at which the run started.
pub fn stamp(
    context: &Context,
    mask: Option<&str>,
    has_date: bool,
    has_time: bool,
) -> Result<String> {
    let parts = [(has_date, "_yyyyMMdd"), (has_time, "_HHmmss")]
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1);
    let mut text = String::new();
    let mask = mask.filter(|it| !it.is_empty()).map_or_else(|| parts.collect(), String::from);
    DateMask::new(&mask)?.write(context.run.started_at, context.zone(), &mut text);
    Ok(text)
}

impl Naming {
    /// The path of a part, if the output has parts, for a file whose name starts with `stem`.
    pub fn path(&self, context: &Context, stem: &str, part: Option<u64>) -> Result<PathBuf> {
        let stamp = stamp(context, self.mask.0.as_deref(), self.has_date, self.has_time)?;
        let numbers = [self.has_copy.then_some(context.copy as u64), part].into_iter().flatten();
        let numbers: String = numbers.map(|number| format!("_{number}")).collect();
        let dot = if self.extension.is_empty() { "" } else { "." };
        context.path(&format!("{stem}{stamp}{numbers}{dot}{}", &*self.extension))
    }

    /// Refuses a name that leads nowhere, before anything has run.
    pub fn check(&self, site: &Site, makes_folder: bool) -> Result<()> {
        let path = self.path(site, &self.name, None)?;
        match path.parent().filter(|folder| !makes_folder && !folder.is_dir()) {
            Some(_) => Err(files::failure("write", &path, "its folder is not there")),
            None => Ok(()),
        }
    }
}

/// One output file in the making.
pub trait Part: Send {
    fn write(&mut self, row: &[Value]) -> Result<()>;

    fn close(self: Box<Self>) -> Result<()>;
}

type Create = Box<dyn Fn(&Path) -> Result<Box<dyn Part>> + Send>;

/// Writes rows to a series of files, and passes them on.
pub struct Series {
    pub naming: Naming,
    pub context: Context,
    pub create: Create,
    /// Whether no file is made unless a row comes.
    pub is_lazy: bool,
    pub makes_folder: bool,
    pub adds_result: bool,
    current: Option<Box<dyn Part>>,
    count: u64,
}

impl Series {
    pub fn new(
        site: &Site,
        naming: &Naming,
        makes_folder: bool,
        create: impl Fn(&Path) -> Result<Box<dyn Part>> + Send + 'static,
    ) -> Result<Self> {
        naming.check(site, makes_folder)?;
        let (naming, context, create) = (naming.clone(), site.context.clone(), Box::new(create));
        Ok(Self {
            naming,
            context,
            create,
            is_lazy: false,
            makes_folder,
            adds_result: false,
            current: None,
            count: 0,
        })
    }

    fn part(&mut self) -> Result<&mut dyn Part> {
        if self.current.is_none() {
            let path = self.naming.path(
                &self.context,
                &self.naming.name,
                self.count.checked_div(self.naming.rows_each),
            )?;
            if self.makes_folder {
                files::make_parent(&path)?;
            }
            self.current = Some((self.create)(&path)?);
            if self.adds_result {
                self.context.add_result_file(&path);
            }
        }
        Ok(self.current.as_deref_mut().expect("it was just made"))
    }
}

impl Operator for Series {
    fn start(&mut self, _: &mut Out<'_>) -> Result<()> {
        if self.is_lazy { Ok(()) } else { self.part().map(drop) }
    }

    #[inline]
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        self.part()?.write(row)?;
        self.count += 1;
        out.lines().output += 1;
        if self.count.is_multiple_of(self.naming.rows_each) {
            self.finish(out)?;
        }
        out.push(row)
    }

    fn abandon(&mut self) {
        // The error that matters is the one that ended the run.
        let _ = self.current.take().map(Part::close);
    }

    fn finish(&mut self, _: &mut Out<'_>) -> Result<()> {
        self.current.take().map_or(Ok(()), Part::close)
    }
}
