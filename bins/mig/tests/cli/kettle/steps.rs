//! The steps that no recorded case has. These expectations come from Kettle's documents and source.

use mig_testkit::web::{Server, answer, target};

use crate::Site;

/// The input, the step `s` that takes it, and its rows.
const TRANSFORMS: &[(&str, &str, &str)] = &[
    ("k a a b", "FieldsChangeSequence resultfieldName=n start=5 increment=2 fields{field{name=k}}", "a,5 a,7 b,5"),
    (
        "x:Number 1 5 9 ,",
        "NumberRange inputField=x outputField=r fallBackValue=other
           rules{rule{lower_bound=-1.7976931348623157E308 upper_bound=5.0 value=low} rule{lower_bound=5.0 upper_bound=9.0 value=mid}}",
        "1.0,low 5.0,mid 9.0,other -,other",
    ),
    ("k a b", "DetectLastRow resultfieldname=last", "a,false b,true"),
    ("k a", "CloneRow nrclones=2 addcloneflag cloneflagfield=f addclonenum clonenumfield=n", "a,false,0 a,true,1 a,true,2"),
    ("k,n:Integer a,1 b,0", "CloneRow nrcloneinfield nrclonefield=n", "a,1 a,1 b,0"),
    (
        "k,v a,<&",
        "AddXML valueName=x xml_repeat_element=r file{omitXMLheader} fields{field{name=k attribute} field{name=v element=e}}",
        r#"a,<&,<r k="a"><e>&lt;&amp;</e></r>"#,
    ),
    ("f a.txt none .", "FileExists filenamefield=f resultfieldname=r", "a.txt,true none,false .,true"),
    ("f a.txt", "LoadFileInput IsInFields DynamicFilenameField=f fields{field{name=c type=String element_type=content} field{name=n type=Integer element_type=size}}", "a.txt,ab1\ncd2\n,8"),
    ("k,n:Integer a,1 b,20 ,3", "Validator validator_field{name=k null_allowed=N data_type=String} validator_field{name=n null_allowed max_value=9 data_type=Integer}\ne: Dummy\ns !> e", "a,1"),
    ("n:Integer 2", "ScriptValueMod jsScripts{jsScript{jsScript_type=0 jsScript_script=`var m = lpad('' + n * 4, '0', 3)`}} fields{field{name=m type=String}}", "2,008"),
];

const SOURCES: &[(&str, &str)] = &[
    (
        "FixedInput filename=a.txt line_width=3 line_feed fields{field{name=k type=String width=2} field{name=n type=Integer width=1}}",
        "ab,1 cd,2",
    ),
    (
        "PropertyInput file{name=a.properties} fields{field{name=k column=key type=String} field{name=v column=value type=String}}",
        "a.b,é",
    ),
    (
        "XMLInputStream filename=a.xml enableTrim includeDataTypeDescriptionField includeXmlPathField includeXmlDataValueField",
        "START_DOCUMENT,,- START_ELEMENT,/a,- ATTRIBUTE,/a,1 START_ELEMENT,/a/b,- CHARACTERS,/a/b,x&y END_ELEMENT,/a/b,- END_ELEMENT,/a,- END_DOCUMENT,,-",
    ),
];

fn site() -> Site {
    let site = Site::new();
    site.write("a.txt", "ab1\ncd2\n")
        .write("a.properties", "# c\na.b = \\u00e9\n")
        .write("a.xml", "<a n='1'>\n<b>x&amp;y</b></a>");
    site
}

#[test]
fn each_gives_its_rows() {
    let transforms = TRANSFORMS
        .iter()
        .map(|(input, step, rows)| (format!("a: rows {input}\ns: {step}\na > s"), *rows));
    let all = transforms.chain(SOURCES.iter().map(|(step, rows)| (format!("s: {step}"), *rows)));
    let wrong: Vec<_> = all
        .map(|(notation, rows)| (site().shown(&notation), rows, notation))
        .filter(|it| it.0 != it.1)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn random_values_differ() {
    let rows = site().shown(
        "a: RowGenerator limit=2\ns: RandomValue fields{field{name=u type='random uuid4'}}\na > s",
    );
    let (first, second) = rows.split_once(' ').unwrap();
    assert!(first != second && first.len() == 36 && &first[14..15] == "4", "{rows}");
}

#[test]
fn sorted_streams_merge_in_order() {
    let notation = "a: rows n:Integer 1 4\nb: rows n:Integer 2 3 5\ns: SortedMerge fields{field{name=n ascending}}\na > s\nb > s";
    assert_eq!(site().shown(notation), "1 2 3 4 5");
}

#[test]
fn metrics_wait_for_their_step() {
    let notation = "a: RowGenerator limit=7\nb: Dummy\na > b\ns: StepsMetrics steps{step{name=b copyNr=0}} stepnamefield=name steplinesreadfield=read";
    assert_eq!(site().shown(notation), "b,7");
}

#[test]
fn a_row_may_hold_its_own_sql() {
    let site = site();
    site.sql("CREATE TABLE t (n)");
    site.transform("a: rows q 'INSERT INTO t VALUES (1)' 'UPDATE t SET n = 2'\ns: ExecSQLRow connection=db sql_field=q\na > s").exits(0);
    assert_eq!(site.rows("SELECT n FROM t"), "2");
}

#[test]
fn children_take_and_give_rows() {
    let site = site();
    let double = "c: Calculator calculation{field_name=m calc_type=ADD field_a=n field_b=n value_type=Integer}";
    site.ktr("inline", &format!("i: MappingInput fields{{field{{name=n type=Integer}}}}\n{double}\no: MappingOutput\ni > c > o"));
    let mapping = "s: SimpleMapping specification_method=filename filename=inline.ktr mappings{input{mapping{connector{parent=x child=n}}} output{mapping{connector{parent=m child=y}}}}";
    assert_eq!(site.shown(&format!("a: rows x:Integer 1 2\n{mapping}\na > s")), "1,2 2,4");

    site.ktr("apart", &format!("i: RowsFromResult fields{{field{{name=n type=Integer}}}}\n{double}\no: RowsToResult\ni > c > o"));
    site.transform(
        "a: rows n:Integer 1 2 3
x: TransExecutor specification_method=filename filename=apart.ktr group_size=2 result_rows_target_step=s
  result_rows_field{name=n type=Integer} result_rows_field{name=m type=Integer}
s: TextFileOutput file{name=out} separator=,
a > x > s",
    )
    .exits(0);
    assert_eq!(site.read("out").replace('\r', ""), "1,2\n2,4\n3,6\n");
}

#[test]
fn web_steps_send_values_as_text() {
    let server = Server::new(|request| {
        answer(
            201,
            "",
            &format!("{}|{}", target(request), request.split_once("\r\n\r\n").unwrap().1),
        )
    });
    let (site, url) = (site(), &server.url);
    let get = format!(
        "a: rows q 'a&b'\ns: HTTP url={url}/p lookup{{arg{{name=q parameter=q}}}} result{{name=r code=c}}\na > s"
    );
    assert_eq!(site.shown(&get), "a&b,/p?q=a%26b|,201");
    site.transform(&format!(
        "a: rows q,h body,1\ns: Rest url={url}/p method=POST bodyField=q applicationType=JSON headers{{header{{field=h name=X-N}}}} result{{name=r}}\na > s"
    ))
    .exits(0);
    let sent = server.requests()[1].to_lowercase();
    assert!(
        sent.starts_with("post /p ")
            && sent.contains("x-n: 1")
            && sent.contains("application/json")
            && sent.ends_with("body"),
        "{sent}"
    );
}
