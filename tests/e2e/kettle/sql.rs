//! The same steps on each SQL database.

use mig_sql::Connection;

use super::{OUT, transform};
use crate::dbcopy::{Db, connect};
use crate::mssql::{self, shown};

const KEY: &str = "key{name=id field=id condition==}";
const PEOPLE: &str = "SELECT id, name FROM person ORDER BY id";

#[track_caller]
fn run(url: &str, input: &str, step: &str) -> String {
    let (ran, out) =
        transform(url, &format!("a: rows {input}\ns: {step} connection=db\n{OUT}\na > s > o"));
    ran.exits(0);
    out
}

fn rows_are_written_changed_and_found(url: &str, db: &mut dyn Connection) {
    db.run_script(
        "CREATE TABLE person (id int NOT NULL, name varchar(9), born date, pay decimal(8,2))",
    )
    .unwrap();
    run(
        url,
        "id:Integer,name,born:Date,pay:BigNumber 1,Ann,1990-02-28,1.25 2,Bob,,",
        "TableOutput table=person commit=1000 use_batch",
    );
    let values = "value{name=id rename=id update=N} value{name=name rename=name update}";
    run(
        url,
        "id:Integer,name 2,Rob 3,Cy 3,Di 1,Ann 4,",
        &format!("InsertUpdate commit=100 lookup{{table=person {KEY} {values}}}"),
    );
    assert_eq!(shown(db, PEOPLE), ["1|Ann", "2|Rob", "3|Di", "4|"]);

    run(
        url,
        "id:Integer,name 4,Ed 9,No",
        &format!(
            "Update error_ignored lookup{{table=person {KEY} value{{name=name rename=name}}}}"
        ),
    );
    run(url, "id:Integer 2", &format!("Delete lookup{{table=person {KEY}}}"));
    assert_eq!(shown(db, PEOPLE), ["1|Ann", "3|Di", "4|Ed"]);

    let lookup = format!(
        "DBLookup lookup{{table=person {KEY} value{{name=name default=none type=String}} value{{name=pay type=BigNumber}}}}"
    );
    assert_eq!(run(url, "id:Integer 3 2 1 3", &lookup), "3,Di, 2,none, 1,Ann,1.25 3,Di,");
    let by_date = "DBLookup lookup{table=person key{name=day field=born condition=<=} value{name=id type=Integer}}";
    assert!(run(url, "day:Date 1990-02-28", by_date).ends_with(",1"));
    let join = "DBJoin sql='SELECT name FROM person WHERE id > ? ORDER BY id' outer_join parameter{field{name=id}}";
    assert_eq!(run(url, "id:Integer 1 4", join), "1,Di 1,Ed 4,");

    let refused = format!(
        "a: rows id:Integer,name 5,Flo 6,'far too long' 7,Gil\ns: TableOutput connection=db table=person commit=1000\n{OUT}\na > s !> o"
    );
    let (ran, out) = transform(url, &refused);
    ran.exits(0);
    assert_eq!((&*out, shown(db, PEOPLE).len()), ("6,far too long", 5));

    let undone = "+unique_connections\na: rows id:Integer 8\ns: TableOutput connection=db table=person\nb: BlockingStep\nx: Abort\na > s > b > x";
    transform(url, undone).0.exits(1);
    assert_eq!(shown(db, PEOPLE).len(), 5);
}

/// Many rows are joined in one statement, unless the query has effects.
fn joins_are_as_row_by_row(url: &str, db: &mut dyn Connection, next: &str) {
    db.run_script("CREATE TABLE pet (owner int, name varchar(9))").unwrap();
    db.run_script("INSERT INTO pet VALUES (3, 'Rex'), (290, 'Tom'), (3, 'Ace')").unwrap();
    let owners: String = (1..=300).map(|id| format!(" {id}")).collect();
    let join = |sql: &str, more: &str| {
        let step = format!("DBJoin sql=`{sql}` parameter{{field{{name=id}}}} {more}");
        run(url, &format!("id:Integer{owners} 3"), &step)
    };
    let names = "SELECT name FROM pet WHERE owner = ?";
    assert_eq!(join(names, ""), "3,Rex 3,Ace 290,Tom 3,Rex 3,Ace");
    assert_eq!(join(&format!("{names} ORDER BY name"), "rowlimit=1"), "3,Ace 290,Tom 3,Ace");
    // MySQL has no sequences.
    if url.starts_with("postgres") || shown(db, "SELECT version()")[0].contains("MariaDB") {
        db.run_script("CREATE SEQUENCE tags").unwrap();
        let tagged = join(&format!("SELECT {next} AS tag FROM pet WHERE owner = ?"), "");
        assert_eq!(tagged, "3,1 3,2 290,3 3,4 3,5");
        assert_eq!(run(url, "k a b", "Sequence valuename=n use_database seqname=tags"), "a,6 b,7");
    }
}

fn dimensions_get_versions(url: &str, db: &mut dyn Connection, moment: &str) {
    db.run_script(&format!("CREATE TABLE dim (tk int, version int, since {moment}, till {moment}, id int, city varchar(9))")).unwrap();
    let dimension = "DimensionLookup table=dim update fields{key{name=id lookup=id} date{name=day from=since to=till}
        field{name=city lookup=city update=Insert} return{name=tk creation_method=tablemax version=version}}";
    let keys = run(
        url,
        "id:Integer,city,day:Date 7,Oslo,2020-01-01 8,Rome,2020-01-01 7,Bergen,2021-01-01 7,Bergen,2022-01-01",
        dimension,
    );
    assert_eq!(keys.split([' ', ',']).skip(4).step_by(5).collect::<String>(), "1233");
    assert_eq!(
        shown(db, "SELECT tk, version, city FROM dim WHERE id = 7 ORDER BY tk"),
        ["1|1|Oslo", "3|2|Bergen"]
    );
    db.run_script("CREATE TABLE junk (tk int, colour varchar(9))").unwrap();
    let combination = "CombinationLookup table=junk fields{key{name=c lookup=colour} return{name=tk creation_method=tablemax}}";
    assert_eq!(run(url, "c red blue red", combination), "red,1 blue,2 red,1");
}

#[test]
fn on_postgres() {
    let server = Db::postgres();
    let (url, db) = (&server.url, &mut *connect(&server.url));
    rows_are_written_changed_and_found(url, db);
    dimensions_get_versions(url, db, "timestamp");
    joins_are_as_row_by_row(url, db, "nextval('tags')");
    db.run_script(
        "CREATE SEQUENCE ids START 10; CREATE TABLE made (id serial, k text);
         CREATE FUNCTION twice(n bigint) RETURNS bigint LANGUAGE sql AS 'SELECT n * 2'",
    )
    .unwrap();
    assert_eq!(run(url, "k a b", "Sequence valuename=n use_database seqname=ids"), "a,10 b,11");
    assert_eq!(run(url, "k a b", "TableOutput table=made return_keys return_field=id"), "a,1 b,2");
    assert_eq!(
        run(
            url,
            "n:Integer 4",
            "DBProc procedure=twice lookup{arg{name=n direction=IN type=Integer}} result{name=r type=Integer}"
        ),
        "4,8"
    );
    run(
        url,
        "x c",
        "PGBulkLoader table=made load_action=TRUNCATE mapping{stream_name=k field_name=x}",
    );
    assert_eq!(shown(db, "SELECT k FROM made"), ["c"]);
}

#[test]
fn a_long_load_keeps_the_commits_before_its_bad_row() {
    let server = Db::postgres();
    let db = &mut *connect(&server.url);
    db.run_script("CREATE TABLE t (n smallint)").unwrap();
    let load = |rows: u32| {
        let query = format!(
            "SELECT CASE WHEN n < 200500 THEN 1 ELSE n END AS n FROM generate_series(1, {rows}) n"
        );
        let output = "s: TableOutput connection=db table=t commit=1000 truncate";
        transform(
            &server.url,
            &format!("a: TableInput connection=db sql='{query}'\n{output}\na > s"),
        )
        .0
    };
    load(200_499).exits(0);
    assert_eq!(shown(db, "SELECT count(*) FROM t"), ["200499"]);
    load(300_000).exits(1).says("row 200500");
    assert_eq!(shown(db, "SELECT count(*) FROM t"), ["200000"]);
}

#[test]
fn on_mariadb() {
    let server = Db::mariadb();
    let (url, db) = (&server.url, &mut *connect(&server.url));
    rows_are_written_changed_and_found(url, db);
    dimensions_get_versions(url, db, "datetime(3)");
    joins_are_as_row_by_row(url, db, "nextval(tags)");
    db.run_script("CREATE TABLE made (id serial, k text); CREATE PROCEDURE twice(IN n int, OUT m int) SET m = n * 2").unwrap();
    assert_eq!(run(url, "k a b", "TableOutput table=made return_keys return_field=id"), "a,1 b,2");
    let arguments = "arg{name=n direction=IN type=Integer} arg{name=m direction=OUT type=Integer}";
    assert_eq!(
        run(url, "n:Integer 4", &format!("DBProc procedure=twice lookup{{{arguments}}}")),
        "4,8"
    );
    // The server decides which keys are equal.
    assert_eq!(
        run(
            url,
            "k A",
            "DBLookup lookup{table=made key{name=k field=k condition==} value{name=id type=Integer}}"
        ),
        "A,1"
    );
}

#[test]
fn on_sql_server() {
    let (url, mut db) = mssql::fresh("kettle_steps");
    rows_are_written_changed_and_found(&url, &mut *db);
    dimensions_get_versions(&url, &mut *db, "datetime2");
    run(&url, "id:Integer 1", "TableOutput table=person truncate");
    assert_eq!(shown(&mut *db, PEOPLE), ["1|"]);
    let many: String = (1..=2000).map(|id| format!(" {id}")).collect();
    let lookup =
        format!("DBLookup lookup{{table=person {KEY} value{{name=id rename=found type=Integer}}}}");
    assert!(run(&url, &format!("id:Integer{many}"), &lookup).starts_with("1,1 2, 3,"));
}
