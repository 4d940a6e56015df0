//! Shapes that hang Kettle or fill its memory.

use crate::Site;

const ROWS: &str = "g: RowGenerator limit=60000\na: Sequence valuename=n distribute=N\ng > a";
const COUNT: &str = "s: GroupBy fields{field{aggregate=rows subject=n type=COUNT_ANY}}";

#[test]
fn branches_that_meet_again_never_wait_for_each_other() {
    for (meeting, rows) in [
        (
            "m: StreamLookup from=c lookup{key{name=n field=n} value{name=n rename=found type=Integer}}",
            "60000",
        ),
        ("m: Append head_name=c tail_name=b", "120000"),
        ("m: MergeJoin step1=b step2=c join_type=INNER keys_1{key=n} keys_2{key=n}", "60000"),
        ("m: BlockUntilStepsFinish steps{step{name=c}}", "120000"),
    ] {
        let notation = format!(
            "{ROWS}\nb: Dummy\nc: BlockingStep pass_all_rows\n{meeting}\n{COUNT}\na > b > m > s\na > c > m"
        );
        assert_eq!(Site::new().shown(&notation), rows, "{meeting}");
    }
}

#[test]
fn copies_of_a_step_share_its_rows() {
    let sum = "s: GroupBy fields{field{aggregate=sum subject=n type=SUM}}";
    let notation = format!(
        "g: RowGenerator limit=1000\na: Sequence valuename=n\nb: Dummy copies=3\nc: Dummy copies=2\n{sum}\ng > a > b > c > s"
    );
    assert_eq!(Site::new().shown(&notation), "500500");
}

#[test]
fn a_loop_is_refused() {
    Site::new().transform("a: Dummy\nb: Dummy\na > b > a").exits(3).says("loop");
}

#[test]
fn a_table_is_written_while_it_is_read() {
    let site = Site::new();
    site.sql("CREATE TABLE t AS WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 30000) SELECT n FROM s");
    site.transform("a: TableInput connection=db sql='SELECT n FROM t'\no: TableOutput connection=db table=t commit=1000\na > o").exits(0);
    assert_eq!(site.rows("SELECT count(*) FROM t"), "60000");
}
