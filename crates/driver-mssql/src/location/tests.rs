use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Shows a location as `user:password@host\instance:port/database encryption`.
fn summary(text: &str) -> String {
    let it = Location::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    let instance = it.instance.map(|name| format!("\\{name}")).unwrap_or_default();
    let port = it.port.map(|port| format!(":{port}")).unwrap_or_default();
    let trust = if it.trusts_any_certificate { " unchecked" } else { "" };
    let (database, encryption) = (it.database.unwrap_or_default(), it.encryption);
    format!(
        "{}:{}@{}{instance}{port}/{database} {encryption:?}{trust}",
        it.user, it.password, it.host
    )
}

#[test]
fn every_form_is_read() {
    for (text, expected) in [
        ("mssql://sa:pw@db/shop", "sa:pw@db/shop Required"),
        ("MSSQL://sa:p@s/s?%23@db:1444/my%20shop", "sa:p@s/s?#@db:1444/my shop Required"),
        (r"mssql://sa:pw@db\EXPRESS/shop?encrypt=strict", r"sa:pw@db\EXPRESS/shop Strict"),
        ("mssql://sa:pw@[::1]:14?trust_server_certificate=1", "sa:pw@::1:14/ Required unchecked"),
        ("mssql://db/shop?user=sa&password=pw&instance=A", r"sa:pw@db\A/shop Required"),
        (
            "Server=tcp:db,1444;Initial Catalog=shop;User ID=sa;Password=пароль;Encrypt=Mandatory;",
            "sa:пароль@db:1444/shop Required",
        ),
        (
            r#"Data Source = .\A ; UID=sa; PWD="a;""b"; Trust Server Certificate=True; Pooling=no"#,
            r#"sa:a;"b@localhost\A/ Required unchecked"#,
        ),
        (
            "Driver={ODBC Driver 18};Server=::1,9;Uid=u;Pwd={a}};b};Encrypt=no",
            "u:a};b@::1:9/ Optional",
        ),
        ("Server=db;User=u;Password=http://x", "u:http://x@db/ Required"),
        (r"jdbc:sqlserver://db\A:14;databaseName=s;user=u;password='p", r"u:'p@db\A:14/s Required"),
        ("jdbc:sqlserver://;serverName=db;portNumber=14;instanceName=A", r":@db\A:14/ Required"),
        (
            "jdbc:jtds:sqlserver://db:14/s;user=u;password=p;ssl=require",
            "u:p@db:14/s Required unchecked",
        ),
        ("sqlserver://db;encrypt=DANGER_PLAINTEXT", ":@db/ Plaintext"),
    ] {
        assert_eq!(summary(text), expected);
    }
}

#[test]
fn only_the_login_has_a_time_limit_by_default() {
    let limits = |text| {
        let it = Location::parse(text).unwrap();
        [it.login_timeout, it.reply_timeout].map(|limit| limit.map(|limit| limit.as_secs()))
    };
    assert_eq!(limits("mssql://db"), [Some(15), None]);
    assert_eq!(limits("Server=db;Connect Timeout=0;Command Timeout=60"), [None, Some(60)]);
    assert_eq!(limits("jdbc:sqlserver://db;loginTimeout=3;queryTimeout=-1"), [Some(3), None]);
}

#[test]
fn a_mistake_is_named_without_the_password() {
    for (text, expected) in [
        ("Server=db;Encrypted=true;Password=hunter2", "did you mean `encrypt`?"),
        ("Server=db;Password=a;hunter2;User=u", "a setting without `=`"),
        ("Server=db;Password={hunter2", "an open quote"),
        ("Server=db;Password='a'hunter2", "text after a closing quote"),
        ("mssql://sa:hunter2/shop", "the port must be a number"),
        ("mssql://sa:hunter2@/shop", "names no server"),
        (r"Server=(localdb)\X", "only TCP"),
        ("mssql://db?encrypt=hunter2", "`encrypt`: it must be true, false"),
    ] {
        let message = Location::parse(text).err().expect(text).to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_quoted_password_is_kept_and_never_shown(start in "[ ;=@:/{}'\"é]{0,6}") {
        let password = format!("{start}hunter2{start}hunter2");
        for text in [
            format!("Server=db;Password = \"{}\";User=u", password.replace('"', "\"\"")),
            format!("jdbc:sqlserver://db:1433;password={{{}}}", password.replace('}', "}}")),
        ] {
            prop_assert_eq!(&Location::parse(&text).unwrap().password, &password);
            prop_assert!(!mig_core::redact(&text).contains("hunter2"), "{}", text);
        }
    }
}
