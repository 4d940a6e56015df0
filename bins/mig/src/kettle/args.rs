//! The flags of `mig run`, which takes Pan's and Kitchen's spellings too.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use mig_app::kettle::Level;

use crate::args::Pair;

#[derive(Args)]
#[command(
    after_help = "Pan's and Kitchen's spellings work too: -file=FILE, /level:Error, -param:NAME=VALUE."
)]
pub struct RunFile {
    /// The .ktr or .kjb, unless a flag names it, and then its command line arguments
    #[arg(value_name = "FILE ARGUMENT", allow_negative_numbers = true)]
    pub arguments: Vec<String>,
    /// The .ktr or .kjb
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// The value of a parameter that the file declares
    #[arg(long, value_name = "NAME=VALUE", value_parser = Pair)]
    pub param: Vec<(String, String)>,
    /// Nothing, Error, Minimal, Basic, Detailed, Debug or Rowlevel
    #[arg(long, default_value = "Basic", value_parser = |name: &str| Level::named(name).ok_or("there is no such level"))]
    pub level: Level,
    /// Add the log to this file too
    #[arg(long, value_name = "FILE", alias = "log")]
    pub logfile: Option<PathBuf>,
    /// List the file's parameters, and run nothing
    #[arg(long)]
    pub listparam: bool,
    /// A file repository in repositories.xml
    #[arg(long, value_name = "NAME", env = "KETTLE_REPOSITORY")]
    pub rep: Option<String>,
    /// The folder in the repository
    #[arg(long, default_value = "/")]
    pub dir: String,
    /// The transformation in that folder
    #[arg(long, value_name = "NAME")]
    pub trans: Option<String>,
    /// The job in that folder
    #[arg(long, value_name = "NAME")]
    pub job: Option<String>,
    /// Ignore --rep
    #[arg(long)]
    pub norep: bool,
    #[arg(long, hide = true)]
    pub version: bool,
    /// These have no effect: a file repository has no login, and no log is kept in memory
    #[arg(long, hide = true, aliases = ["pass", "maxloglines", "maxlogtimeout", "initialdir"], allow_hyphen_values = true)]
    user: Vec<String>,
    /// These have no effect: layouts are always checked, and steps always counted
    #[arg(long, hide = true, alias = "metrics", action = clap::ArgAction::Count)]
    safemode: u8,
}

/// The command line, with Pan's `-name=value` and `/name:value` after `run` as `--name=value`.
pub fn respelled(all: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut is_run = false;
    let respell = |argument: OsString| {
        is_run |= argument == "run";
        argument
            .to_str()
            .filter(|_| is_run)
            .and_then(long_flag)
            .map_or(Some(argument), |flag| flag.map(Into::into))
    };
    all.filter_map(respell).collect()
}

/// `None` for what is not one of Pan's flags, and `Some(None)` for a switch that is turned off.
fn long_flag(argument: &str) -> Option<Option<String>> {
    let text = argument.strip_prefix(['-', '/'])?;
    let (name, value) =
        text.split_once(['=', ':']).map_or((text, None), |(name, value)| (name, Some(value)));
    let (name, flags) = (name.to_lowercase(), RunFile::augment_args(clap::Command::new("run")));
    let is_named = |flag: &&clap::Arg| {
        flag.get_long()
            .into_iter()
            .chain(flag.get_all_aliases().unwrap_or_default())
            .any(|it| it == name)
    };
    let takes_value = flags.get_arguments().find(is_named)?.get_action().takes_values();
    Some(match value {
        Some(value) if takes_value => Some(format!("--{name}={value}")),
        Some(value) if value.starts_with(['N', 'n', 'F', 'f']) => None,
        _ => Some(format!("--{name}")),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn takes_pans_spellings() {
        let given = "mig -C /dir run /File:C:\\a.ktr -param:A=b:c -norep=Y /listparam:N -level Error /data/file -5";
        let respelled = super::respelled(given.split(' ').map(Into::into)).join(" ".as_ref());
        assert_eq!(
            respelled,
            "mig -C /dir run --file=C:\\a.ktr --param=A=b:c --norep --level Error /data/file -5"
        );
    }
}
