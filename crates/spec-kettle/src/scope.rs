//! A file with its variables: where its options are read, and its connections found.

use std::sync::Arc;

use mig_core::{Document, Error, ErrorKind, Result};
use mig_kettle::db::{Connection, Definition};
use mig_kettle::options::{Password, Reading, Var};
use mig_kettle::{Element, Host, Variables, files};
use mig_sql::Connections;

use crate::file::read_tree;
use crate::{FileKind, KettleFile, Problems, home};

/// Jobs may call themselves, but not without end.
const DEEPEST: usize = 64;

#[derive(Clone)]
pub(crate) struct Scope {
    pub host: Arc<Host>,
    pub file: Arc<KettleFile>,
    pub variables: Arc<Variables>,
    /// Whether this is only a check.
    pub is_tentative: bool,
}

impl Scope {
    /// A parameter takes the value that is `given`, else its default, else what the variable has.
    pub fn enter(
        &self,
        file: Arc<KettleFile>,
        variables: Variables,
        given: &[(String, String)],
    ) -> Result<Self> {
        if variables.depth() > DEEPEST {
            return Err(Error::fatal(format!(
                "jobs and transformations call each other more than {DEEPEST} deep"
            )));
        }
        for parameter in file.parameters() {
            // A check cannot know what an empty one will be.
            if !parameter.default.is_empty()
                || !(self.is_tentative || variables.get(&parameter.name).is_some())
            {
                variables.set(&parameter.name, &parameter.default);
            }
        }
        given
            .iter()
            .filter(|(name, value)| !value.is_empty() || variables.get(name).is_none())
            .for_each(|(name, value)| variables.set(name, value));
        let prefix =
            if file.kind == FileKind::Job { "Internal.Job" } else { "Internal.Transformation" };
        let folder =
            files::url_of(std::path::absolute(file.path())?.parent().unwrap_or(file.path()));
        variables.set("Internal.Entry.Current.Directory", &folder);
        variables.set(&format!("{prefix}.Filename.Directory"), &folder);
        variables.set(&format!("{prefix}.Repository.Directory"), &folder);
        variables.set(
            &format!("{prefix}.Filename.Name"),
            &file.path().file_name().unwrap_or_default().to_string_lossy(),
        );
        variables.set(&format!("{prefix}.Name"), &file.name());
        Ok(Self { file, variables: variables.into(), ..self.clone() })
    }

    /// The values that a child's parameters get from these variables. A job takes only parameters.
    pub fn handed_down(&self, child: &KettleFile) -> Vec<(String, String)> {
        let own = self.file.parameters();
        let names =
            child.parameters().into_iter().map(|it| it.name).filter(|name| {
                child.kind != FileKind::Job || own.iter().any(|it| it.name == *name)
            });
        names.filter_map(|name| self.variables.get(&name).map(|value| (name, value))).collect()
    }

    /// Reads options, and returns them with the connections that they name.
    pub fn read<T>(
        &self,
        owner: &str,
        problems: &mut Problems,
        read: impl FnOnce(&mut Reading<'_>) -> T,
    ) -> (T, Vec<Connection>) {
        let connections = |name: &str| {
            self.connection(name)
                .map_err(|error| error.context(format_args!("the connection `{name}`")))
        };
        let mut reading = self.reading(&self.file.document, &connections);
        let options = read(&mut reading);
        problems.errors.extend(reading.errors.into_iter().map(|error| error.context(owner)));
        problems.warnings.extend(reading.warnings.into_iter().map(|error| error.context(owner)));
        (options, reading.used)
    }

    fn reading<'a>(
        &'a self,
        document: &Arc<Document>,
        connections: &'a dyn Fn(&str) -> Result<Connection>,
    ) -> Reading<'a> {
        let (errors, warnings, used) = Default::default();
        Reading {
            document: document.clone(),
            variables: &self.variables,
            connections,
            is_tentative: self.is_tentative,
            errors,
            warnings,
            used,
        }
    }

    /// The one in `shared.xml` beats the file's own.
    fn definition(&self, name: &str) -> Result<Option<Definition>> {
        let given = self.variables.substitute(self.file.info().text_at("shared_objects_file"));
        let given = Some(given)
            .filter(|it| !it.is_empty())
            .or_else(|| self.variables.get("KETTLE_SHARED_OBJECTS"));
        let path = given
            .and_then(|it| self.host.path(&it).ok())
            .unwrap_or_else(|| self.host.home.join(".kettle/shared.xml"));
        let shared = path.is_file().then(|| read_tree(&path)).transpose()?;
        let is_named = |it: &&Element| {
            self.variables.substitute(it.text_at("name")).eq_ignore_ascii_case(name)
        };
        let found = shared.as_ref().and_then(|(tree, document)| {
            Some((tree.all("sharedobjects/connection").find(is_named)?, document))
        });
        let Some((element, document)) = found.or_else(|| {
            Some((self.file.top().named("connection").find(is_named)?, &self.file.document))
        }) else {
            return Ok(None);
        };
        let mut reading = self.reading(document, &|_| Ok(Connection::default()));
        let definition = reading.read(element);
        reading.errors.pop().map_or(Ok(Some(definition)), Err)
    }

    pub fn connection(&self, name: &str) -> Result<Connection> {
        let advice = format!("give its URL with --connection '{name}=URL'");
        let given = self.host.registry.service::<Connections>().location(name).ok().cloned();
        let definition = match (self.definition(name), given) {
            (Ok(Some(definition)), Some(url)) => return Ok(definition.at(url)),
            (_, Some(url)) => {
                return Ok(Connection { name: name.into(), url, ..Connection::default() });
            }
            (found, None) => found?.ok_or_else(|| {
                Error::fatal("it is not defined in the file or in shared.xml").with_hint(&advice)
            })?,
        };
        let advise = |error: Error| {
            if error.kind() == ErrorKind::Config { error.with_hint(&advice) } else { error }
        };
        definition.scheme().map_err(advise)?;
        if !definition.is_jndi() {
            return definition.resolve(None).map_err(advise);
        }
        let missing = || {
            Error::fatal(format!("no simple-jndi/jdbc.properties has `{}`", &*definition.database))
                .with_hint(&advice)
        };
        let [url, user, password] =
            home::jndi(&self.host, &self.variables, self.file.path(), &definition.database)?
                .ok_or_else(missing)?;
        Definition { user: Var(user), password: Password(password), ..definition }
            .resolve(Some(&url))
            .map_err(advise)
    }
}
