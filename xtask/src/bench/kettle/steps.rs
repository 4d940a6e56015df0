//! Each step that needs no database, beside passing the same rows through, DuckDB or a bare library.

use anyhow::Result;
use mig_testkit::distant;
use mig_testkit::kettle::ktr;
use mig_testkit::web::{Server, answer};

use super::{csv_input, fields, title, transform};
use crate::bench::measure::Measure;
use crate::bench::project::Project;
use crate::bench::report::Table;
use crate::bench::shapes::{PLAIN, SHAPES, Shape, fitting};
use crate::bench::{Args, bare};
use crate::workspace::python;

/// Steps that take the rows of `a`, one to a line. `b` is a second reader of the same file.
const EACH_ROW: &str = r"
SelectValues fields{field{name=code rename=key} field{name=day} meta{name=day type=String conversion_mask=dd/MM/yyyy}}
Constant fields{field{name=n type=Integer nullif=7}}
Sequence valuename=n use_counter
FieldsChangeSequence resultfieldName=n fields{field{name=code}}
Calculator calculation{field_name=n calc_type=MULTIPLY field_a=price field_b=qty value_type=Number} calculation{field_name=m calc_type=ADD_DAYS field_a=day field_b=qty value_type=Date}
IfNull selectFields fields{field{name=code value=none}}
NullIf fields{field{name=qty value=0}}
ValueMapper field_to_use=code target_field=n non_match_default=other fields{field{source_value=c0 target_value=first}}
NumberRange inputField=price outputField=n rules{rule{lower_bound=0 upper_bound=99 value=low}}
SetValueField fields{field{name=note replaceby=code}}
SetValueConstant fields{field{name=note value=none}}
StringOperations fields{field{in_stream_name=note trim_type=both lower_upper=upper}}
ReplaceString fields{field{in_stream_name=note use_regex=yes replace_string=o\w+ replace_by_string=ash}}
StringCut fields{field{in_stream_name=note cut_from=2 cut_to=9}}
ConcatFields ConcatFields{targetFieldName=n} separator=; fields{field{name=code} field{name=qty}}
FieldSplitter splitfield=note delimiter=, fields{field{name=n type=String} field{name=m type=String}}
SplitFieldToRows3 splitfield=note delimiter=, newfield=n
RegexEval matcher=code script=c(\d+) resultfieldname=r allowcapturegroups fields{field{name=n type=Integer}}
AddXML valueName=n fields{field{name=id attribute} field{name=note}}
Normaliser typefield=t fields{field{name=code value=c norm=n} field{name=note value=n norm=n}}
Denormaliser key_field=qty group{field{name=id}} fields{field{target_name=n field_name=price key_value=1 target_type=Number target_aggregation_type=SUM}}
Unique fields{field{name=id}}
GroupBy group{field{name=id}} fields{field{aggregate=n subject=qty type=SUM}}
Validator validator_field{name=qty data_type=Integer max_value=99} validator_field{name=code data_type=String regular_expression=c\d+}
FilterRows compare{condition{leftvalue=qty function=> value{type=Integer text=10}}}
SwitchCase fieldname=qty case_value_type=Integer cases{case{value=1 target_step=t}} default_target_step=t | t: Dummy | s > t
Append head_name=a tail_name=b | b > s
SortedMerge fields{field{name=id ascending}} | b > s
BlockingStep pass_all_rows
BlockUntilStepsFinish steps{step{name=a}}
DetectLastRow resultfieldname=n
CloneRow nrclones=1
Abort row_threshold=999999999
WriteToLog loglevel=log_level_debug fields{field{name=code}}
StepsMetrics steps{step{name=a}} stepnamefield=n
RandomValue fields{field{name=n type='random uuid4'}}
SystemInfo fields{field{name=n type='system date (variable)'}}
GetVariable fields{field{name=n type=String variable=${user.dir}}}
FileExists filenamefield=code resultfieldname=n
Formula formula{field_name=n formula_string='IF([qty] > 5; UPPER([code]); [code])' value_type=String}
ScriptValueMod jsScripts{jsScript{jsScript_type=0 jsScript_script='var n = code.toUpperCase() + qty'}} fields{field{name=n type=String}}
SimpleMapping specification_method=filename filename=mapped.ktr
Mapping specification_method=filename filename=mapped.ktr
TransExecutor specification_method=filename filename=executed.ktr group_size=10000
RowsToResult
JoinRows main=a | g: DataGrid fields{field{name=n type=String}} data{line{item=x} line{item=y}} | g > s
";

/// These run on every shape.
const WRITERS: &str = r#"
TextFileOutput file{name=out} separator=; enclosure='"'
JsonOutput operation_type=writetofile file{name=out} nrRowsInBloc=0 fields{field{name=id element=id} field{name=day element=day} field{name=note element=note}}
XMLOutput file{name=out}
TypeExitExcelWriterStep file{name=out extention=xlsx splitevery=1000000}
ExcelOutput file{name=out extention=xls splitevery=60000}
"#;

/// Each with DuckDB's query for the same, in which `a` is the file.
const SETS: [(&str, &str); 6] = [
    ("SortRows fields{field{name=code ascending}}", "FROM a ORDER BY code"),
    (
        "MemoryGroupBy group{field{name=code}} fields{field{aggregate=n subject=qty type=SUM}}",
        "SELECT code, sum(qty) FROM a GROUP BY code",
    ),
    ("UniqueRowsByHashSet fields{field{name=code}}", "SELECT DISTINCT ON (code) * FROM a"),
    (
        "StreamLookup from=b lookup{key{name=id field=id} value{name=code rename=n type=String}} | b > s",
        "SELECT a.*, b.code FROM a LEFT JOIN a b USING (id)",
    ),
    (
        "MergeJoin step1=a step2=b join_type=INNER keys_1{key=id} keys_2{key=id} | b > s",
        "FROM a JOIN a b USING (id)",
    ),
    (
        "MergeRows reference=a compare=b flag_field=n keys{key=id} values{value=note} | b > s",
        "SELECT b.*, a.note = b.note FROM a FULL JOIN a b USING (id)",
    ),
];

const DUCKDB: &str = "import duckdb, sys, time
db = duckdb.connect()
started = time.perf_counter()
db.execute(f\"CREATE TEMP TABLE made AS WITH a AS NOT MATERIALIZED (FROM read_csv('{sys.argv[1]}')) {sys.argv[2]}\")
print(time.perf_counter() - started)";

/// Each with its file, and what each field needs, with `N` for its name.
const READERS: [(&str, &str, &str); 6] = [
    ("CsvInput filename=in.csv header enclosure='\"'", "in.csv", ""),
    ("TextFileInput file{name=in.csv type=CSV} header separator=, enclosure='\"'", "in.csv", ""),
    ("JsonInput file{name=in.json}", "in.json", "path=$.item[*].N"),
    ("getXMLData file{name=in.xml} loopxpath=/all/item", "in.xml", "xpath=N"),
    (
        "XMLInputStream filename=in.xml includeXmlDataNameField includeXmlDataValueField",
        "in.xml",
        "",
    ),
    ("ExcelInput file{name=in.xlsx} header sheets{sheet{name=Items}}", "in.xlsx", ""),
];

/// Steps with no input that make `N` rows, beside which the rows of the CSV file pass through.
const OTHER_SOURCES: &str = "
RowGenerator limit=N fields{field{name=n type=String nullif=x}}
FixedInput filename=lines.txt line_width=19 line_feed fields{field{name=k type=String width=10} field{name=n type=Integer width=9}}
PropertyInput file{name=lines.txt} fields{field{name=k column=key type=String} field{name=n column=value type=Integer}}
LoadFileInput file{name=lines.txt} fields{field{name=n type=String element_type=content}}
";

pub fn run(args: &Args) -> Result<()> {
    let tables = [
        "Kettle: steps on each row",
        "Kettle: file output",
        "Kettle: sorts, groups, joins",
        "Kettle: file input",
    ];
    let [mut each_row, mut writers, mut sets, mut readers] =
        tables.map(|title| Table::new(args, title));
    let projects = SHAPES.map(|_| Project::new());
    let mut benches = Vec::new();
    for (shape, project) in SHAPES.into_iter().zip(&projects) {
        shape.write(&project.file("in.csv"), 1..shape.rows(args) + 1)?;
        benches.push(Bench { args, shape, project });
    }
    benches[0].write_children();
    benches[0].beside_dummy(&mut each_row, EACH_ROW)?;
    benches[0].other_sources(&mut each_row)?;
    benches.iter().try_for_each(|it| it.beside_dummy(&mut writers, WRITERS))?;
    benches.iter().try_for_each(|it| it.beside_duckdb(&mut sets))?;
    benches.iter().try_for_each(|it| it.readers(&mut readers))?;
    web(args)
}

struct Bench<'a> {
    args: &'a Args,
    shape: Shape,
    project: &'a Project,
}

impl Bench<'_> {
    /// The job's name, if it is wanted.
    fn job(&self, step: &str) -> Option<String> {
        Some(format!("{}{}", title(step), self.shape.suffix)).filter(|it| self.args.wants(it))
    }

    fn time(&self, step: &str) -> Result<Measure> {
        let input = csv_input(self.shape);
        let second = if step.contains("b > s") { format!("b: {input}") } else { String::new() };
        let notation = format!("a: {input}\na > s\ns: {}\n{second}", step.replace(" | ", "\n"));
        self.args.best(|| transform(self.project, &notation, ""))
    }

    fn time_source(&self, step: &str) -> Result<Measure> {
        self.args.best(|| transform(self.project, &format!("s: {step}\nt: Dummy\ns > t"), ""))
    }

    fn write_children(&self) {
        let fields = fields(self.shape, |_| String::new());
        self.project.0.write(
            "mapped.ktr",
            ktr(&format!("i: MappingInput {fields}\no: MappingOutput\ni > o")),
        );
        self.project
            .0
            .write("executed.ktr", ktr(&format!("i: RowsFromResult {fields}\no: Dummy\ni > o")));
    }

    fn beside_dummy(&self, table: &mut Table<'_>, steps: &str) -> Result<()> {
        let least = self.time("Dummy")?.seconds;
        for (step, job) in steps.trim().lines().filter_map(|step| Some((step, self.job(step)?))) {
            table.add(&job, self.time(step)?, "passing the rows through", least)?;
        }
        Ok(())
    }

    fn other_sources(&self, table: &mut Table<'_>) -> Result<()> {
        let (rows, least) = (self.shape.rows(self.args), self.time("Dummy")?.seconds);
        self.project
            .0
            .write("lines.txt", String::from_iter((0..rows).map(|n| format!("{n:09}={n:09}\n"))));
        for (step, job) in
            OTHER_SOURCES.trim().lines().filter_map(|step| Some((step, self.job(step)?)))
        {
            let ours = self.time_source(&step.replace("=N", &format!("={rows}")))?;
            table.add(&job, ours, "passing as many rows through", least)?;
        }
        Ok(())
    }

    fn beside_duckdb(&self, table: &mut Table<'_>) -> Result<()> {
        for (step, query) in SETS {
            let Some(job) = self.job(step) else { continue };
            let mut peer = python();
            peer.args(["-c", DUCKDB]).arg(self.project.file("in.csv")).arg(query);
            let seconds = Measure::with_output(&mut peer)?.1.trim().parse()?;
            table.add(&job, self.time(step)?, "DuckDB", seconds)?;
        }
        Ok(())
    }

    fn readers(&self, table: &mut Table<'_>) -> Result<()> {
        for (step, name, each) in READERS {
            let Some(job) = self.job(step) else { continue };
            let file = self.project.file(name);
            if !file.exists() {
                self.shape.write(&file, 1..fitting(name, self.shape.rows(self.args)) + 1)?;
            }
            let ours = self.time_source(&format!(
                "{step} {}",
                fields(self.shape, |it| each.replace('N', it))
            ))?;
            let (library, seconds) = bare::parse(self.args, &file)?;
            table.add(
                &job,
                ours,
                &format!("start-up and {library}"),
                self.project.start_up(self.args)? + seconds,
            )?;
        }
        Ok(())
    }
}

/// These make a request for each row, in order.
fn web(args: &Args) -> Result<()> {
    let (mut table, project) = (Table::new(args, "Kettle: web requests"), Project::new());
    let near = Server::new(|_| answer(200, "", "{}")).url + "/";
    for (suffix, url, rows) in [("", near.clone(), 2000), (", 20 ms away", distant(&near)?, 10)] {
        let rows = args.scaled(rows).max(1);
        PLAIN.write(&project.file("in.csv"), 0..rows)?;
        for step in ["HTTP", "Rest"].into_iter().filter(|it| args.wants(title(it))) {
            let notation =
                format!("a: {}\ns: {step} url={url} result{{name=n}}\na > s", csv_input(PLAIN));
            let limit =
                Measure::of_call(|| (0..rows).try_for_each(|_| bare::json(bare::get(&url)?)))?;
            let ours = transform(&project, &notation, "")?;
            table.add(
                &format!("{}{suffix}", title(step)),
                ours,
                "a socket for each row",
                limit.seconds,
            )?;
        }
    }
    Ok(())
}
