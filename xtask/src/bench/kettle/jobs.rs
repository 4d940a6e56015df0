//! The job runner: a long chain of each entry, beside a script that starts a program for each.

use anyhow::Result;
use mig_testkit::kettle::{kjb, ktr};

use crate::bench::Args;
use crate::bench::project::Project;
use crate::bench::report::Table;

const LENGTH: u64 = 100;

const ENTRIES: [(&str, &str); 15] = [
    ("Transformation", "TRANS filename=rows.ktr"),
    ("Transformation that sets variables", "TRANS filename=variables.ktr"),
    ("Transformation that lists files", "TRANS filename=files.ktr"),
    ("Job", "JOB filename=child.kjb"),
    (
        "Set variables",
        "SET_VARIABLES fields{field{variable_name=A variable_value=1 variable_type=CURRENT_JOB}}",
    ),
    (
        "Simple evaluation",
        "SIMPLE_EVAL valuetype=variable variablename=a fieldtype=string successcondition=different comparevalue=b",
    ),
    ("JavaScript", "EVAL script=true"),
    ("File exists", "FILE_EXISTS filename=in/a.txt"),
    ("Table exists", "TABLE_EXISTS connection=db tablename=t"),
    ("SQL", "SQL connection=db sql='DELETE FROM t'"),
    ("Truncate tables", "TRUNCATE_TABLES connection=db fields{field{name=t}}"),
    (
        "Copy files",
        "COPY_FILES create_destination_folder overwrite_files fields{field{source_filefolder=in destination_filefolder=out}}",
    ),
    ("Zip file", "ZIP_FILE sourcedirectory=in zipfilename=a.zip ifzipfileexists=0"),
    ("Delete files", "DELETE_FILES fields{field{name=out filemask=.*}}"),
    ("Write to log", "WRITE_TO_LOG loglevel=Basic logmessage=done"),
];

const CHILDREN: [(&str, &str); 3] = [
    ("rows.ktr", "a: RowGenerator limit=5\nb: Dummy\na > b"),
    (
        "variables.ktr",
        "a: rows n 1\nb: SetVariable fields{field{field_name=n variable_name=N variable_type=ROOT_JOB}}\na > b",
    ),
    (
        "files.ktr",
        "a: GetFileNames file{name=in filemask=.*}\nb: FilesToResult filename_field=filename\na > b\nc: FilesFromResult",
    ),
];

pub fn run(args: &Args) -> Result<()> {
    let (mut table, project) = (Table::new(args, "Kettle: job entries"), Project::new());
    CHILDREN.iter().for_each(|(name, notation)| _ = project.0.write(name, ktr(notation)));
    project.0.write("child.kjb", kjb("e: SUCCESS\nstart > e")).write("in/a.txt", "a");
    let length = args.scaled(LENGTH).max(1);
    let script = project.start_up(args)? * length as f64;
    for (job, entry) in ENTRIES.into_iter().filter(|it| args.wants(it.0)) {
        let chain: String =
            (1..=length).map(|at| format!("e{at}: {entry}\ne{} > e{at}\n", at - 1)).collect();
        let first = "@db: SQLITE database=a.sqlite\ne0: SQL connection=db sql='CREATE TABLE IF NOT EXISTS t (n)'";
        project.0.write("timed.kjb", kjb(&format!("{first}\nstart > e0\n{chain}")));
        let ours = project.time("run timed.kjb --level Error", "")?;
        table.add(job, ours, "starting a program for each", script)?;
    }
    Ok(())
}
