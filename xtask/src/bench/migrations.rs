//! Each command on each database, beside the database's own statements for the same rows.

use anyhow::Result;

use super::database::{ENGINES, Scratch, time_script};
use super::measure::Measure;
use super::project::Project;
use super::report::Table;
use super::shapes::{LONG, PLAIN, Shape, WIDE};
use super::{Args, bare};

/// The database has the rows that an import made in `kept_node` and `kept_map`.
const INSERT: &str = "INSERT INTO node SELECT * FROM kept_node;\nINSERT INTO migrate_map_timed SELECT * FROM kept_map";
const DELETE: &str =
    "DELETE FROM node WHERE nid > 0;\nDELETE FROM migrate_map_timed WHERE destid1 > 0";
const READ_MAP: &str = "SELECT * FROM migrate_map_timed";

/// Its name, its arguments, what it must print with `N` for the number of rows, and the statements
/// that do the database's part.
type Command = (&'static str, &'static str, &'static str, &'static str);

const IMPORT: Command = ("import", "import timed", "Processed N items", INSERT);
const LIFE: &[Command] = &[
    IMPORT,
    ("import again", "import timed", "Processed 0 items", READ_MAP),
    (
        "status",
        "status --json",
        "\"imported\":N,",
        "SELECT source_row_status, count(*) FROM migrate_map_timed GROUP BY 1",
    ),
    ("sync", "import timed --sync", "Processed", READ_MAP),
    (
        "update",
        "import timed --update",
        "Processed N items",
        "UPDATE node SET code = note;\nUPDATE migrate_map_timed SET last_imported = 1",
    ),
    ("verify", "verify timed", "", "SELECT * FROM migrate_map_timed JOIN node ON nid = destid1"),
    ("preview", "preview timed --limit 0 --json", "destination", "SELECT * FROM node"),
    ("rollback", "rollback timed", "Rolled back N items", DELETE),
];

struct Case {
    suffix: &'static str,
    shape: Shape,
    ids: &'static str,
    /// What it does beside copying each column.
    process: &'static str,
    commands: &'static [Command],
    is_also_distant: bool,
}

const USUAL: Case = Case {
    suffix: "",
    shape: PLAIN,
    ids: "id",
    process: "",
    commands: &[IMPORT],
    is_also_distant: false,
};
const CASES: [Case; 7] = [
    Case { commands: LIFE, is_also_distant: true, ..USUAL },
    Case { shape: WIDE, ..USUAL },
    Case { shape: LONG, ..USUAL },
    Case { suffix: ", four keys", ids: "code, day, price, id", ..USUAL },
    Case {
        suffix: ", own rows looked up",
        process: "parent: {plugin: migration_lookup, source: qty, migration: timed, no_stub: true}",
        is_also_distant: true,
        ..USUAL
    },
    Case {
        suffix: ", terms generated",
        process: "tag: {plugin: entity_generate, source: day, entity_type: taxonomy_term, value_key: name}",
        ..USUAL
    },
    Case {
        suffix: ", a message a row",
        process: "logged: {plugin: log, source: code}",
        commands: &[
            IMPORT,
            ("messages", "messages timed --json", "message", "SELECT * FROM migrate_message_timed"),
        ],
        ..USUAL
    },
];

pub fn run(args: &Args) -> Result<()> {
    let mut distant = Table::new(args, "Migrations, 20 ms away");
    let mut later = Vec::new();
    for engine in ENGINES {
        let (db, mut table) =
            (Scratch::new(engine)?, Table::new(args, &format!("Migrations, {}", engine.0)));
        for case in CASES
            .iter()
            .filter(|it| it.commands.iter().any(|command| db.wants(args, &it.job(command))))
        {
            let (project, rows) = case.project(args)?;
            let near = case.time(&project, rows, &db, &db.url)?;
            let limits = case.limits(args, &project, &db)?;
            for ((command, ours), limit) in case.commands.iter().zip(&near).zip(limits) {
                table.add(
                    &case.job(command),
                    *ours,
                    "csv's loop and the database's own statements",
                    limit,
                )?;
            }
            if let Some(url) = db.distant_url.as_ref().filter(|_| case.is_also_distant) {
                for ((command, ours), near) in
                    case.commands.iter().zip(case.time(&project, rows, &db, url)?).zip(near)
                {
                    later.push(db.distant(&case.job(command), ours, near)?);
                }
            }
        }
    }
    later.into_iter().try_for_each(|it| it.add_to(&mut distant))
}

impl Case {
    fn job(&self, command: &Command) -> String {
        format!("{}{}{}", command.0, self.shape.suffix, self.suffix)
    }

    fn project(&self, args: &Args) -> Result<(Project, u64)> {
        let (project, rows) = (Project::new(), self.shape.rows(args) / 4);
        self.shape.write(&project.file("in.csv"), 1..rows + 1)?;
        let copies: String =
            self.shape.columns()[1..].iter().map(|it| format!("{it}: {it}, ")).collect();
        let source = format!("plugin: csv, path: in.csv, ids: [{}]", self.ids);
        project.migration(&source, &(copies + self.process), "plugin: 'entity:node'");
        Ok((project, rows))
    }

    fn time(&self, project: &Project, rows: u64, db: &Scratch, url: &str) -> Result<Vec<Measure>> {
        db.empty()?;
        let time = |&(name, arguments, expected, _): &Command| {
            let expected = expected.replace('N', &rows.to_string());
            let measure = project.time(&format!("{arguments} --db {url}"), &expected)?;
            if name == IMPORT.0 && url == db.url {
                db.run("CREATE TABLE kept_node AS SELECT * FROM node;\nCREATE TABLE kept_map AS SELECT * FROM migrate_map_timed")?;
            }
            Ok(measure)
        };
        self.commands.iter().map(time).collect()
    }

    fn limits(&self, args: &Args, project: &Project, db: &Scratch) -> Result<Vec<f64>> {
        let parsing = bare::parse(args, &project.file("in.csv"))?.1;
        db.run(DELETE)?;
        db.analyze()?;
        self.commands.iter().map(|command| Ok(parsing + time_script(&db.url, command.3)?)).collect()
    }
}
