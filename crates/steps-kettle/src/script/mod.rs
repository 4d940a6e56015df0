//! JavaScript, for the step and for the job entry, in a sandbox that reaches no file or network.

mod host;
mod step;

use std::sync::{Arc, LazyLock};

use mig_core::{Document, Error, Result, Value};
use mig_java::{Flags, Regex};
use mig_js::Sandbox;
use mig_kettle::Context;

pub use step::JavaScript;

/// Java's classes, and the helpers that would reach outside the sandbox.
const FOREIGN: &str = r"(?<![\w.$])(Packages|javax?(?=\.)|org(?=\.pentaho|\.apache)|importClass|importPackage|_step_|_entry_|(?:appendToFile|copyFile|createFolder|deleteFile|execProcess|fileExists|fireToDB|getFileExtension|getFileSize|getFiscalDate|getLastModifiedTime|getParentFoldername|getShortFilename|isCodepage|isFile|isFolder|isMailValid|loadFileContent|LoadScriptFile|LoadScriptFromTab|LuhnCheck|moveFile|resolveIP|sendMail|touch)(?=\s*\())\b";
const NOT_CODE: &str = r#"//[^\n]*|/\*[\s\S]*?\*/|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"#;

/// Refuses a script that uses what is not there.
pub fn validate(script: &str) -> Result<()> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [NOT_CODE, FOREIGN].map(|it| Regex::new(it, Flags::default()).expect("it is valid"))
    });
    let code = PATTERNS[0].replace_all(script, " ")?;
    match PATTERNS[1].groups(&code)?.and_then(|groups| groups[0]) {
        Some(name)
            if !code.contains(&format!("function {name}"))
                && !code.contains(&format!("var {name}")) =>
        {
            Err(Error::config(format!(
                "the script uses `{name}`; Java's classes, and helpers that reach files or servers, are not supported"
            )))
        }
        _ => Ok(()),
    }
}

/// A sandbox with Kettle's helpers in it.
pub struct Scripts {
    sandbox: Sandbox,
    context: Context,
}

impl Scripts {
    /// Starts one. It stays on this thread.
    pub fn new(context: &Context) -> Result<Self> {
        let read = |name: &str| {
            let text = if name == "main.js" {
                include_str!("../../js/main.js")
            } else {
                include_str!("../../js/helpers.js")
            };
            Ok(Arc::new(Document { text: text.into(), ..Document::default() }))
        };
        Ok(Self {
            sandbox: Sandbox::new("main.js", read, context.run.host.limits)?,
            context: context.clone(),
        })
    }

    /// Calls a function of `main.js`.
    pub fn call(&self, function: &str, arguments: &[&Value]) -> Result<Value> {
        let mut host = |name: &str, given: Vec<Value>| host::answer(&self.context, name, &given);
        let result = self.sandbox.call(function, arguments, &mut host);
        result.map_err(|error| {
            if self.sandbox.is_spent() {
                error.with_kind(mig_core::ErrorKind::Fatal)
            } else {
                error
            }
        })
    }
}
