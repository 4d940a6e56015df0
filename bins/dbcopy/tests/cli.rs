//! The `dbcopy` program on the stores that need no server.

use mig_testkit::Sandbox;

#[test]
fn a_file_survives_a_trip_through_sqlite() {
    let folder = Sandbox::new(env!("CARGO_BIN_EXE_dbcopy"));
    let rows = "id,zip,note\n1,\"00501\",\"\"\n2,N1 9GU,\n3,K1A 0B1,\"a,b\"\n";
    folder.write("in.csv", rows).run("in.csv sqlite://t.db --table t --verify").exits(0);
    folder.run("in.csv sqlite://t.db --table t").exits(2);
    folder.run("sqlite://t.db out.csv --table t").exits(0);
    assert_eq!(std::fs::read_to_string(folder.path().join("out.csv")).unwrap(), rows);
    folder.write("in.csv", rows.replace("a,b", "A,b"));
    folder.run("verify in.csv sqlite://t.db --table t").exits(1);
}

#[test]
fn rejected_rows_are_never_written_over_a_side() {
    let folder = Sandbox::new(env!("CARGO_BIN_EXE_dbcopy"));
    folder.write("in.csv", "id\n1\n");
    for (source, rejects) in
        [("in.csv", "./in.csv"), ("in.csv?dates=dmy", "in.csv"), ("in.csv", "t.db")]
    {
        let command = format!("{source} sqlite://t.db --table t --rejects {rejects}");
        folder.run(&command).exits(2).says("a file of its own");
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("in.csv")).unwrap(), "id\n1\n");
}
