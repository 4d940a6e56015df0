//! PostgreSQL to SQL Server, with the file as Spoon saves it and its own connections.

use mig_testkit::{Sandbox, built};

use crate::dbcopy::Db;
use crate::mssql;

/// The recorded case, with the connection of this name pointed at a server.
fn connected(text: &str, name: &str, url: &str) -> String {
    let url = url::Url::parse(url).unwrap();
    let database = url
        .query_pairs()
        .filter(|it| it.0 == "database")
        .last()
        .map_or_else(|| url.path()[1..].into(), |it| it.1);
    let start = text.find(&format!("<name>{name}</name>")).unwrap();
    let values = [
        ("server", url.host_str().unwrap()),
        ("port", &url.port().unwrap().to_string()),
        ("database", &database),
        ("username", url.username()),
        ("password", url.password().unwrap_or_default()),
    ];
    let set = |rest: String, (tag, value): (&str, &str)| {
        let pattern = regex_lite::Regex::new(&format!("<{tag}>[^<]*</{tag}>|<{tag}/>")).unwrap();
        pattern.replace(&rest, format!("<{tag}>{value}</{tag}>")).into_owned()
    };
    text[..start].to_owned() + &values.into_iter().fold(text[start..].into(), set)
}

#[test]
fn empties_the_table_and_fills_it() {
    let (source, (url, mut target)) = (Db::postgres(), mssql::fresh("kettle_founding"));
    source.run(include_str!("../../kettle/seed_migrate_table/setup.pgsql.sql"));
    target.run_script("CREATE TABLE demo_user (user_id nvarchar(50), user_name nvarchar(50))\nGO\nINSERT INTO demo_user VALUES ('9', 'stale')").unwrap();
    let file = include_str!("../../kettle/seed_migrate_table/main.ktr");
    let site = Sandbox::new(built("mig"));
    site.write("main.ktr", connected(&connected(file, "pgsql", &source.url), "sqlserver", &url));
    for _ in 0..2 {
        site.run("run -file=main.ktr").exits(0).never_says("warning");
        let rows =
            mssql::shown(&mut *target, "SELECT user_id, user_name FROM demo_user ORDER BY user_id");
        assert_eq!(rows, ["0007|", "1001|张三", "1002|Ann O'Hara", "1004|Zoë"]);
    }
}
