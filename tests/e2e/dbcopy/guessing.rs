//! Large CSV files, whose types are guessed from their first rows.

use super::resuming::kill_after;
use super::{Db, Lab};

const TYPES: &str = "SELECT data_type FROM information_schema.columns
                     WHERE table_name = 't' ORDER BY ordinal_position";

/// 20,000 rows of whole numbers in 5 MB, and then `last`.
fn lab_with(last: &str) -> Lab {
    let (lab, padding) = (Lab::new(), "x".repeat(250));
    let rows: String = (1..=20_000).map(|id| format!("{id},{id},{padding}\n")).collect();
    lab.0.write("in.csv", format!("id,code,note\n{rows}{last}\n"));
    lab
}

#[test]
fn the_last_row_decides_as_much_as_the_first() {
    for (code, ty, stored) in [
        ("-7", "bigint", "-7"),
        ("00501", "text", "00501"),
        ("\"7\"", "text", "7"),
        ("1.50", "numeric", "1.50"),
        ("9223372036854775808", "numeric", "9223372036854775808"),
    ] {
        let (lab, to) = (lab_with(&format!("0,{code},x")), Db::postgres());
        lab.copy("in.csv", &to.url, "--table t").exits(0).says("20001 rows copied");
        to.holds(TYPES, &format!("bigint {ty} text"))
            .holds("SELECT code::text FROM t WHERE id = 0", stored)
            .holds("SELECT count(*) FROM t", "20001")
            .has_tables("t");
    }
}

#[test]
fn a_file_that_is_broken_at_its_end_leaves_nothing() {
    let lab = lab_with("0,1,\"open");
    for to in lab.each_engine() {
        lab.copy("in.csv", &to.url, "--table t").exits(2).says("never closed");
        to.has_tables("");
    }
}

#[test]
fn a_guess_is_still_a_guess_after_a_kill() {
    for (code, ty) in [("7", "bigint"), ("00501", "text")] {
        let (lab, to) = (lab_with(&format!("0,{code},x")), Db::postgres());
        kill_after(lab.start(&["in.csv", &to.url], "--table t --max-rate 4000"), &to, 0);
        lab.copy("in.csv", &to.url, "--table t --verify").exits(0).says("resuming");
        to.holds(TYPES, &format!("bigint {ty} text")).has_tables("t");
    }
}
