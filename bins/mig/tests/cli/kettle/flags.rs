//! Pan's and Kitchen's command lines, and `check`.

use crate::Site;

const GREETING: &str = "+parameters{parameter{name=WHO default_value=nobody}}
a: SystemInfo fields{field{name=first type='command line argument 1'}}
s: WriteToLog loglevel=log_level_basic logmessage='hello ${WHO}' fields{field{name=first}}
a > s";

#[test]
fn a_cron_line_needs_only_a_new_command() {
    let site = Site::new();
    site.ktr("a", GREETING);
    site.kettle("run -file=a.ktr -param:WHO=you -norep -level=Basic -logfile=log word")
        .exits(0)
        .says("hello you")
        .says("word");
    site.kettle("run /file:a.ktr /level:Error /logfile:log").exits(0).never_says("hello");
    assert_eq!(site.read("log").matches("hello").count(), 1);
    site.kettle("run a.ktr --param WHOM=x").exits(0).says("hello nobody").says("WHOM");
    site.kettle("run -file=a.ktr -listparam").says("WHO").never_says("hello");
}

#[test]
fn a_slip_is_told_what_to_type() {
    let site = Site::new();
    site.ktr("a", GREETING).write("a.kjb", mig_testkit::kettle::kjb(""));
    site.kettle("-file=a.ktr").exits(2).says("`mig run`");
    site.kettle("run a.ktr WHO=you").exits(0).says("hello nobody").says("--param WHO=");
    site.kettle("preview a.ktr").exits(2).says("its steps are a, s");
    site.kettle("preview a.kjb").exits(2).says("a job has no rows");
    site.kettle("run a.kjb").exits(0).says("a - finished");
}

#[test]
fn exits_as_pan_and_kitchen_do() {
    let site = Site::new();
    site.write("bad.ktr", "<transformation>").write("bad.kjb", "<job>");
    for (arguments, status) in [
        ("", 7),
        ("bad.ktr", 1),
        ("bad.kjb", 7),
        ("absent.kjb", 7),
        ("-version", 6),
        ("-level=loud", 9),
        ("--what", 9),
    ] {
        site.kettle(&format!("run {arguments}")).exits(status);
    }
}

#[test]
fn counts_each_step() {
    let site = Site::new();
    site.ktr("a", "g: RowGenerator limit=5\nd: Dummy copies=2\ng > d")
        .kettle("run a.ktr")
        .exits(0)
        .says("Rows/s");
    let report = site.json("run a.ktr");
    let step = &report["steps"][1];
    assert_eq!(
        serde_json::json!([report["exit_code"], step["step"], step["read"], step["state"]])
            .to_string(),
        r#"[0,"d",5,"done"]"#
    );
}

#[test]
fn check_lists_every_place_in_a_folder() {
    let site = Site::new();
    site.ktr("etl/good", "@unused: ORACLE\na: Dummy").csv("people", crate::THREE, "");
    site.ktr("etl/bad", "@far: ORACLE password=secret\na: XSLT\nb: TableInput connection=far sql=x\nc: SortRows fields{field{name=k collator_enabled}}");
    site.kettle("check etl")
        .exits(2)
        .says("XSLT")
        .says("ORACLE")
        .says("bad.ktr:")
        .says("1 of 2 files")
        .never_says("secret");
    site.kettle("check").exits(2).says("2 of 3 files");
    site.kettle("check etl/good.ktr people").exits(0);
}
