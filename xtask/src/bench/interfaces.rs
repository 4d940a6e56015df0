//! Start-up, `check`, and the same work through the library and the UI as through the command line.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use mig_app::kettle::{Ended, KettleFile, Request};
use mig_app::{ImportRequest, Selection, Settings};
use mig_testkit::kettle::{kjb, ktr};
use mig_testkit::{Ui, products, write_products};
use serde_json::{Value as Json, json};

use super::Args;
use super::measure::Measure;
use super::products::SEED;
use super::project::Project;
use super::report::Table;
use super::shapes::ROWS;

/// Each command, and what it must print, on five rows that have been imported.
const SMALL: [(&str, &str); 9] = [
    ("status", "product"),
    ("check", ""),
    ("preview product", "title"),
    ("verify product", ""),
    ("messages product", ""),
    ("import product", "Processed 0 items"),
    ("import product --update", "5 updated"),
    ("run a.ktr", ""),
    ("run a.kjb", ""),
];
const STEPS: u64 = 200;

pub fn run(args: &Args) -> Result<()> {
    start_up(args)?;
    let mut table = Table::new(args, "Library and UI");
    let rows = args.scaled(ROWS / 4);
    let project = example(rows, args.scaled(STEPS))?;
    ui(args, &mut table, &project)?;
    library(&mut table, &project, rows)
}

/// The products example, a transformation of a chain of steps, and a job that runs it.
fn example(rows: u64, steps: u64) -> Result<Project> {
    let project = Project::new();
    write_products(project.0.path(), products(rows, SEED))?;
    let step =
        |at| format!("s{at}: NullIf fields{{field{{name=n value=0}}}}\ns{} > s{at}\n", at - 1);
    let chain: String = (1..=steps).map(step).collect();
    let first = "s0: RowGenerator limit=5000 fields{field{name=n type=Integer nullif=1}}";
    project.0.write("a.ktr", ktr(&format!("{first}\n{chain}last: Dummy\ns{steps} > last")));
    project.0.write("a.kjb", kjb("t: TRANS filename=a.ktr\nstart > t"));
    Ok(project)
}

fn start_up(args: &Args) -> Result<()> {
    let (mut table, project) = (Table::new(args, "Start-up and check"), example(5, 1)?);
    project.time("import product", "5 created")?;
    let least = project.start_up(args)?;
    for (command, expected) in SMALL.into_iter().filter(|it| args.wants(it.0)) {
        table.add(
            command,
            args.best(|| project.time(command, expected))?,
            "mig --version",
            least,
        )?;
    }
    let migration = std::fs::read_to_string(project.file("product.yml"))?;
    let copy = |at| migration.replace("id: product\n", &format!("id: p{at}\n"));
    let files = 0..args.scaled(500);
    files.clone().for_each(|at| _ = project.0.write(&format!("p{at}.yml"), copy(at)));
    let parse = |at| {
        let text = std::fs::read_to_string(project.file(&format!("p{at}.yml")))?;
        Ok(mig_spec_drupal::parse_yaml("p.yml".into(), text).map(drop)?)
    };
    let parsing = least + Measure::of_call(|| files.clone().try_for_each(parse))?.seconds;
    for command in ["check", "status"] {
        let ours = args.best(|| project.time(command, ""))?;
        table.add(
            &format!("{command} of 500 migrations"),
            ours,
            "starting, and parsing their YAML",
            parsing,
        )?;
    }
    Ok(())
}

fn ui(args: &Args, table: &mut Table<'_>, project: &Project) -> Result<()> {
    let ui = Ui::start(&project.0);
    let mut draft = ask(&ui, "kettle/open", &json!({"path": "a.ktr"}))?;
    (draft["path"], draft["step"]) = ("a.ktr".into(), "last".into());
    let mut yaml = ask(&ui, "migrations/open", &json!({"id": "product"}))?;
    yaml["id"] = "product".into();
    let calls = [
        ("kettle/open", &draft, "check a.ktr"),
        ("kettle/check", &draft, "check a.ktr"),
        ("kettle/preview", &draft, "preview a.ktr --step last --limit 100"),
        ("kettle/run", &draft, "run a.ktr"),
        ("kettle/save", &draft, "check a.ktr"),
        ("migrations/open", &yaml, "check product"),
        ("migrations/trace", &yaml, "preview product"),
        ("migrations/save", &yaml, "check product"),
        ("migrations/run", &json!({}), "import --all --db sqlite://other.sqlite"),
        ("migrations/status", &json!({}), "status"),
    ];
    for (call, body, command) in calls.into_iter().filter(|it| args.wants(it.0)) {
        let ours = Measure::of_call(|| ask(&ui, call, body))?;
        let reference = format!("mig {}", command.split(' ').next().unwrap_or_default());
        table.add(&format!("UI: {call}"), ours, &reference, project.time(command, "")?.seconds)?;
    }
    Ok(())
}

/// The answer to a call. For a run, it comes once that has ended well.
fn ask(ui: &Ui, name: &str, body: &Json) -> Result<Json> {
    let call = |name, body| ui.call(name, body).map_err(|refusal| anyhow!("{name}: {refusal}"));
    let answer = call(name, body.clone())?;
    while name.ends_with("/run") {
        std::thread::sleep(Duration::from_millis(20));
        let state = &call("runs/watch", json!({"started": answer}))?["summary"]["state"];
        if state != "running" {
            ensure!(state == "done", "{name} ended as {state}");
            break;
        }
    }
    Ok(answer)
}

fn library(table: &mut Table<'_>, project: &Project, rows: u64) -> Result<()> {
    let settings = Settings {
        db: Some(format!("sqlite://{}", project.file("own.sqlite").display())),
        ..Settings::default()
    };
    let open = || {
        mig_app::Project::open(
            project.0.path(),
            settings.clone(),
            mig_app::registry(),
            Default::default(),
        )
    };
    let mut add = |job, ours, command: &str| {
        let theirs = project.time(&format!("{command} --db sqlite://third.sqlite"), "")?;
        table.add(&format!("library: {job}"), ours, "the command line", theirs.seconds)
    };
    let import = Measure::of_call(|| {
        let outcomes = open()?.import(&Selection::all(), &ImportRequest::default(), |_| {})?;
        ensure!(outcomes[0].reports().any(|it| it.tally.created == rows), "rows are missing");
        Ok(())
    })?;
    add("import", import, "import --all")?;
    add("status", Measure::of_call(|| Ok(open()?.status(&Selection::all())?))?, "status")?;
    let rollback =
        Measure::of_call(|| Ok(open()?.rollback(&Selection::all(), None, false, |_| {})?))?;
    add("rollback", rollback, "rollback --all")?;
    let run = Measure::of_call(|| {
        let session = mig_app::kettle_session(
            project.0.path(),
            Settings::default(),
            mig_app::registry(),
            Default::default(),
            Default::default(),
        )?;
        let ended = session.run(&KettleFile::read(&project.file("a.ktr"))?, &Request::default());
        ensure!(ended == Ended::Done, "the transformation failed");
        Ok(())
    })?;
    add("run", run, "run a.ktr")
}
