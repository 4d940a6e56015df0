//! What Kettle loses without a word fails here, or is counted.

use crate::Site;

const OUT: &str = "o: TextFileOutput file{name=out} separator=; enclosure=\"";

#[test]
fn a_failed_branch_fails_the_job() {
    let job = "a: SQL connection=db sql='SELECT * FROM absent'\nb: SUCCESS\nstart > a\nstart > b";
    Site::new().job(job).exits(1).says("absent");
}

#[test]
fn nothing_is_cleared_until_the_inputs_are_there() {
    let site = Site::new();
    site.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)");
    let load = "x: ExecSQL connection=db sql='DELETE FROM t'\no: TableOutput connection=db table=t truncate\na > o";
    site.transform(&format!(
        "a: CsvInput filename=absent.csv fields{{field{{name=n type=String}}}}\n{load}"
    ))
    .exits(1)
    .says("absent.csv");
    site.transform(&format!(
        "@far: SQLITE database=no/such.db\na: TableInput connection=far sql='SELECT 1 AS n'\n{load}"
    ))
    .exits(3);
    site.transform(&format!("a: XSLT\nb: YamlInput\n{load}"))
        .exits(3)
        .says("XSLT")
        .says("YamlInput");
    assert_eq!(site.rows("SELECT n FROM t"), "1");
}

#[test]
fn each_loss_is_named() {
    let csv = |file: &str, field: &str| {
        format!(
            "a: CsvInput filename={file} header enclosure=\" fields{{field{{name=n {field}}}}}\n{OUT}\na > o"
        )
    };
    let text = |field: &str| {
        format!(
            "a: TextFileInput file{{name=date.csv type=CSV}} separator=, header date_format_lenient fields{{field{{name=n {field}}}}}"
        )
    };
    let calculated = |row: &str, how: &str, other: &str| {
        format!(
            "a: rows a:Integer,b:Number,two:Integer {row},2\ns: Calculator calculation{{field_name=m calc_type={how} field_a=a field_b={other} value_type=Number}}\na > s"
        )
    };
    let script = |row: &str, text: &str| {
        format!(
            "a: rows a:Integer {row}\ns: ScriptValueMod jsScripts{{jsScript{{jsScript_script='{text}'}}}} fields{{field{{name=m type=Integer}}}}\na > s"
        )
    };
    let cases = [
        ("a: TextFileInput file{name=absent.csv type=CSV} fields{field{name=n type=String}}".into(), 1, "absent.csv"),
        ("a: TextFileInput file{name=. filemask=x.* type=CSV} fields{field{name=n type=String}}".into(), 0, "no file was found"),
        ("a: rows k b a\nb: rows k a b\ns: MergeJoin step1=a step2=b join_type=INNER keys_1{key=k} keys_2{key=k}\na > s\nb > s".into(), 1, "sorted"),
        ("a: rows k a b a\ns: GroupBy group{field{name=k}}\na > s".into(), 0, "sorted"),
        ("a: rows k a\nb: rows k,v a,b\ns: Dummy\na > s\nb > s".into(), 0, "different fields"),
        (calculated("10,0.25", "MULTIPLY", "b"), 0, "rounded"),
        (calculated("7,0", "DIVIDE", "two"), 0, "remainder"),
        (calculated("9223372036854775807,0", "ADD", "a"), 1, "too large"),
        (script("2", "var m = 2.7"), 0, "cut off"),
        (script("2", "var m = NaN"), 1, "NaN"),
        (script("9007199254740993", "var m = a"), 0, "roughly"),
        ("a: rows k 1 2\nb: Dummy\nc: Dummy\na > b\na > c".into(), 0, "only a share"),
        (csv("blank.csv", "type=String"), 0, "blank cells"),
        (text("type=String").replace("date.csv", "title.csv"), 0, "count a title"),
        (csv("wide.csv", "type=String"), 1, "2 cells"),
        (csv("open.csv", "type=String"), 1, "quote"),
        (csv("bytes.csv", "type=String"), 1, "UTF-8"),
        (csv("fraction.csv", "type=Integer"), 1, "1.9"),
        (csv("huge.csv", "type=Integer"), 1, "99999999999999999999"),
        (csv("fraction.csv", "type=Boolean"), 0, "`n`"),
        (csv("time.csv", "type=Date format=yyyy-MM-dd"), 0, "`n`"),
        (text("type=Date format=yyyy-MM-dd"), 0, "`n`"),
        (format!("a: rows k abc\n{OUT} fields{{field{{name=k type=String length=2}}}}\na > o"), 0, "`k`"),
        (format!("a: rows k 张\n{OUT} encoding=ISO-8859-1\na > o"), 1, "张"),
        (csv("fraction.csv", "type=Number format=#"), 0, "`n`"),
    ];
    let site = Site::new();
    site.write("wide.csv", "n\n1,2\n")
        .write("open.csv", "n\n\"1\n2\n")
        .write("bytes.csv", b"n\n\xff\n")
        .write("fraction.csv", "n\n1.9\n");
    site.write("huge.csv", "n\n99999999999999999999\n")
        .write("time.csv", "n\n2023-01-05 10:30\n")
        .write("date.csv", "n\n2023-02-31\n");
    site.write("blank.csv", "n\n,\n").write("title.csv", "Sales\nn\n1\n");
    let results = cases.iter().map(|(notation, status, said): &(String, i32, &str)| {
        (site.transform(notation), status, said, notation)
    });
    let wrong: Vec<_> = results
        .filter(|(ran, status, said, _)| ran.code != Some(**status) || !ran.stderr.contains(*said))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn streams_meet_by_name() {
    let rows = Site::new().shown("a: rows k,v a,1\nb: rows v,k 2,b\ns: SortRows fields{field{name=k ascending}}\na > s\nb > s");
    assert_eq!(rows, "a,1 b,2");
}

#[test]
fn a_line_break_is_quoted() {
    let site = Site::new();
    site.sql("CREATE TABLE t (n)");
    site.transform(&format!("a: TableInput connection=db sql=`SELECT 'a' || char(10) || 'b' AS k`\n{OUT} format=UNIX\na > o")).exits(0);
    assert_eq!(site.read("out"), "\"a\nb\"\n");
}

#[test]
fn a_preview_writes_nothing() {
    let site = Site::new();
    site.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)");
    let notation = format!(
        "x: ExecSQL connection=db sql='DELETE FROM t'\na: rows n 2\nt: TableOutput connection=db table=t truncate\n{OUT}\ns: Dummy\na > t > o > s"
    );
    assert_eq!(site.shown(&notation), "2");
    site.ktr("main", "s: TableInput connection=db sql='DELETE FROM t RETURNING n'");
    assert_ne!(site.kettle("preview main.ktr --step s").code, Some(0));
    assert_eq!(site.rows("SELECT n FROM t"), "1");
    assert!(!site.path().join("out").exists());
}
