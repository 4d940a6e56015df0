//! Any sequence of edits, imports, syncs and rollbacks matches a simple model.

use std::collections::BTreeMap;

use crate::Site;

#[test]
fn commands_match_a_model() {
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(1));
    site.csv("pages", "id,title\n0,0\n", "process: {key: id}").run("import pages").exits(0);
    let mut model = BTreeMap::from([(0, 0)]);
    for step in 1..60 {
        let mut source: Vec<u32> = (0..12).filter(|&id| id == 0 || random.bool()).collect();
        random.shuffle(&mut source);
        let rows: String = source.iter().map(|id| format!("{id},{step}\n")).collect();
        site.write("pages.csv", format!("id,title\n{rows}"));
        let (update, sync, limit) = (random.bool(), random.bool(), random.usize(1..16));
        let flag = |on, flag| if on { flag } else { "" };
        if step % 7 == 0 {
            site.run("rollback pages --idlist=0,1,2,3").exits(0);
            model.retain(|id, _| *id > 3);
        } else {
            // `--update` marks rows that this run may not reach, which the model does not follow.
            let (sync, limit) = if update { (true, 0) } else { (sync, limit) };
            site.run(&format!(
                "import pages --limit {limit} {} {}",
                flag(update, "--update"),
                flag(sync, "--sync")
            ))
            .exits(0);
            model.retain(|id, _| !sync || source.contains(id));
            source.retain(|id| update || !model.contains_key(id));
            model.extend(
                source.iter().take(if update { usize::MAX } else { limit }).map(|&id| (id, step)),
            );
        }
        let expected: Vec<_> = model.iter().map(|(id, step)| format!("{id},{step}")).collect();
        assert_eq!(
            site.rows("SELECT key, title FROM node ORDER BY key + 0"),
            expected.join(" "),
            "step {step}"
        );
    }
}
