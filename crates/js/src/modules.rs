//! Where a sandbox gets its code, and the way back from a stack trace to that code.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use mig_core::{Document, Place, Result};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Ctx, Exception, Module};

type Read = dyn Fn(&str) -> Result<Arc<Document>>;

#[derive(Clone)]
pub(crate) struct Modules {
    read: Rc<Read>,
    loaded: Rc<RefCell<HashMap<String, Arc<Document>>>>,
}

impl Modules {
    pub(crate) fn new(read: impl Fn(&str) -> Result<Arc<Document>> + 'static) -> Self {
        Self { read: Rc::new(read), loaded: Rc::default() }
    }

    /// The innermost frame of a stack trace that is in a file. Built-in modules have no path.
    pub(crate) fn place_of(&self, stack: &str) -> Option<Place> {
        let loaded = self.loaded.borrow();
        stack.lines().find_map(|frame| {
            let mut parts = frame.trim_end_matches(')').rsplitn(3, ':');
            let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            let before = parts.next()?;
            let is_named =
                |name: &str| before.strip_suffix(name).is_some_and(|it| it.ends_with([' ', '(']));
            let (_, document) = loaded.iter().find(|(name, _)| is_named(name))?;
            (!document.path.as_os_str().is_empty()).then(|| place(document, line, column))
        })
    }
}

fn place(document: &Arc<Document>, line: usize, column: usize) -> Place {
    let above = document.text.split_inclusive('\n').take(line.saturating_sub(1));
    let start = above.map(str::len).sum::<usize>();
    let width = document.text[start..].lines().next().map_or(0, str::len);
    let at = start + column.saturating_sub(1).min(width);
    Place { document: document.clone(), span: at..at }
}

impl Resolver for Modules {
    /// Joins a relative name to the importer's. No result climbs above the top.
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        let folder = base.rsplit_once('/').filter(|_| name.starts_with('.'));
        let mut parts: Vec<_> = folder.iter().flat_map(|(folder, _)| folder.split('/')).collect();
        for part in name.split('/') {
            match part {
                "." => {}
                ".." if parts.pop().is_some() => {}
                _ if matches!(part, "" | "..") || part.contains(['\\', ':']) => {
                    let message =
                        format!("`{name}` cannot be imported: it is outside the scripts' folder");
                    return Err(Exception::throw_message(ctx, &message));
                }
                _ => parts.push(part),
            }
        }
        Ok(parts.join("/"))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        let document =
            (self.read)(name).map_err(|error| Exception::throw_message(ctx, &error.to_string()))?;
        self.loaded.borrow_mut().insert(name.into(), document.clone());
        Module::declare(ctx.clone(), name, document.text.as_str())
    }
}
