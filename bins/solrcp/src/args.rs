//! The flags.

use std::num::{NonZeroU8, NonZeroU64};
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use mig_driver_solr::{Access, Changes, Selection};
use mig_engine::{MOST_SHARDS, Shard, Stage};
use mig_solr_copy::{Options, STATE_FOLDER, Via};

const EXAMPLE: &str = "\
Example:
  solrcp http://old:8983/solr/books http://new:8983/solr/books --create --verify";

/// Copies a live Solr collection without losing a document or a field.
#[derive(Parser)]
#[command(name = "solrcp", version, arg_required_else_help = true, subcommand_negates_reqs = true)]
#[command(override_usage = "solrcp [OPTIONS] <SRC> <DST>\n       solrcp <COMMAND>", after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub sides: Option<Sides>,
    #[command(flatten)]
    pub how: How,
    /// Copy one shard of a plan, counting from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub source: SourceAccess,
    #[command(flatten)]
    pub target: TargetAccess,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compare the content of two sides, and name the missing, extra and differing documents
    Verify(Sides),
    /// Divide a copy into shards, which machines that share the state folder run with --shard
    Plan(Sharded),
    /// Check that every shard is done, and commit
    Finish(Sharded),
    /// Delete the documents of a collection, which takes the target's credentials
    Purge {
        /// The collection
        url: String,
        /// Delete only the documents that match, and their children
        #[arg(long, value_name = "Q", allow_hyphen_values = true)]
        query: Option<String>,
        /// Delete them; without this they are only counted
        #[arg(long, short)]
        yes: bool,
    },
    #[command(flatten)]
    Generate(mig_cli::Generate),
}

#[derive(clap::Args)]
pub struct Sharded {
    /// How many shards
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_SHARDS)))]
    pub shards: u32,
    #[command(flatten)]
    pub sides: Sides,
    #[command(flatten)]
    pub how: How,
}

#[derive(clap::Args)]
pub struct Sides {
    /// A collection, as http://HOST:8983/solr/NAME, or a file of JSON documents
    #[arg(value_name = "SRC")]
    pub source: String,
    /// A collection, or a .jsonl, .jsonl.gz or .jsonl.zst file
    #[arg(value_name = "DST")]
    pub target: String,
    /// Only the documents that match, with their children
    #[arg(long, value_name = "Q", allow_hyphen_values = true)]
    query: Option<String>,
    /// A further query that they must match
    #[arg(long, value_name = "Q", allow_hyphen_values = true)]
    fq: Vec<String>,
    /// Leave out these fields; a * stands for any text
    #[arg(long, value_name = "F,…", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Give fields other names in the target
    #[arg(long, value_name = "OLD:NEW,…", value_delimiter = ',', value_parser = renaming)]
    rename: Vec<(String, String)>,
    /// Read no more documents a second than this
    #[arg(long, value_name = "N")]
    max_rate: Option<NonZeroU64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How to copy")]
pub struct How {
    /// Make the target from the source's configuration, unless it is there
    #[arg(long)]
    create: bool,
    /// Compare both sides afterwards
    #[arg(long)]
    pub verify: bool,
    /// Send the documents, or have the target fetch the index files
    #[arg(long, value_enum, default_value = "auto")]
    via: Way,
    /// Go on applying changes and deletions; Ctrl-C applies the last ones and ends
    #[arg(long)]
    pub follow: bool,
    /// While following, also delete the target's own documents that the source lacks
    #[arg(long, requires = "follow")]
    delete_missing: bool,
    /// List the rejected documents here, with Solr's reasons
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// How many requests write at once, or for a dump read at once
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroU8>,
    /// The folder for checkpoints
    #[arg(long, value_name = "DIR", env = "SOLRCP_STATE", default_value = STATE_FOLDER)]
    state: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Way {
    Auto,
    Documents,
    Segments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Common {
    /// The schema, as JSON or XML, for a side that forbids /schema
    #[arg(long, global = true, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// The same for the target, where the two differ
    #[arg(long, global = true, value_name = "FILE")]
    target_schema: Option<PathBuf>,
    /// The search handler to read through
    #[arg(long, global = true, value_name = "NAME", default_value = "select")]
    handler: String,
    /// Let each side's credentials go to every node of its cluster, not only to the one in the URL
    #[arg(long, global = true)]
    trust_nodes: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress
    #[arg(long, global = true)]
    pub no_progress: bool,
}

macro_rules! access {
    ($name:ident, $side:literal, $prefix:literal) => {
        #[derive(clap::Args)]
        #[command(next_help_heading = concat!("Access to the ", $side))]
        pub struct $name {
            /// For basic authentication
            #[arg(id = concat!($side, "-login"), long = concat!($side, "-login"), global = true)]
            #[arg(value_name = "USER:PASSWORD", env = concat!($prefix, "LOGIN"), hide_env_values = true)]
            login: Option<String>,
            /// A bearer token
            #[arg(id = concat!($side, "-token"), long = concat!($side, "-token"), global = true)]
            #[arg(value_name = "TOKEN", env = concat!($prefix, "TOKEN"), hide_env_values = true)]
            token: Option<String>,
            /// The authorities to trust in place of the system's, as PEM
            #[arg(id = concat!($side, "-ca"), long = concat!($side, "-ca"), global = true, value_name = "FILE")]
            authorities: Option<String>,
            /// A client certificate, as PEM, perhaps with its key
            #[arg(id = concat!($side, "-cert"), long = concat!($side, "-cert"), global = true, value_name = "FILE")]
            certificate: Option<String>,
            /// That certificate's key, as PEM
            #[arg(id = concat!($side, "-key"), long = concat!($side, "-key"), global = true, value_name = "FILE")]
            key: Option<String>,
        }

        impl $name {
            pub fn access(self, common: &Common) -> Access {
                let Self { login, token, authorities, certificate, key } = self;
                let identity = certificate.into_iter().chain(key).collect();
                Access { login, token, authorities, identity, trust_nodes: common.trust_nodes }
            }
        }
    };
}

access!(SourceAccess, "source", "SOLRCP_SOURCE_");
access!(TargetAccess, "target", "SOLRCP_TARGET_");

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let names =
        text.split_once(':').map(|(old, new)| (old.trim().to_owned(), new.trim().to_owned()));
    names.filter(|(old, new)| !old.is_empty() && !new.is_empty()).ok_or("it must be OLD:NEW")
}

impl Common {
    /// The documents that match `filters`, of the source or else of the target.
    pub fn selection(&self, filters: Vec<String>) -> Selection {
        Selection {
            filters,
            handler: self.handler.trim_matches('/').into(),
            schema: self.schema.clone(),
        }
    }

    pub fn options(&self, sides: Sides, how: How, stage: Option<Stage>) -> Options {
        let Sides { query, fq, exclude, rename, max_rate, .. } = sides;
        let How { create, follow, delete_missing, rejects, state, .. } = how;
        Options {
            selection: self.selection(query.into_iter().chain(fq).collect()),
            changes: Changes {
                exclude: exclude.iter().map(|name| name.trim().into()).collect(),
                rename,
            },
            target_schema: self.target_schema.clone().or(self.schema.clone()),
            via: match how.via {
                Way::Auto => None,
                Way::Documents => Some(Via::Documents),
                Way::Segments => Some(Via::Segments),
            },
            jobs: how.jobs.map(|jobs| jobs.get().into()),
            create,
            follow,
            delete_missing,
            rejects,
            max_rate,
            state,
            stage,
        }
    }
}
