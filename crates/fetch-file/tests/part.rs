//! A file appears whole or not at all, and an interrupted one goes on from its checkpoint.

use std::fs;
use std::io::Write;
use std::path::Path;

use mig_fetch_file::{PartFile, open};

fn content(path: &Path) -> String {
    std::io::read_to_string(open(path).unwrap().body).unwrap()
}

fn interrupt(path: &Path) {
    let mut file = PartFile::lock(path).unwrap();
    file.start_over().unwrap();
    file.write_all(b"kept ").unwrap();
    file.checkpoint("job", &7).unwrap();
    file.write_all(&[b'x'; 200_000]).unwrap();
}

#[test]
fn only_a_sound_checkpoint_of_the_same_job_is_resumed() {
    type Damage = fn(&Path);
    let cases: [(&str, Damage, Option<u8>); 5] = [
        ("job", |_| {}, Some(7)),
        ("another job", |_| {}, None),
        ("job", |part| fs::write(part, "k").unwrap(), None),
        ("job", |part| fs::write(part, [b'?'; 99]).unwrap(), None),
        ("job", |part| fs::write(part.with_added_extension("json"), "{").unwrap(), None),
    ];
    for name in ["a.csv", "a.csv.gz", "a.csv.zst"] {
        for (job, damage, position) in cases {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join(name);
            interrupt(&path);
            assert!(!path.exists());
            damage(&path.with_added_extension("part"));
            let mut file = PartFile::lock(&path).unwrap();
            assert_eq!(file.resume(job).unwrap(), position);
            file.write_all(b"new").unwrap();
            file.finish().unwrap();
            assert_eq!(content(&path), if position.is_some() { "kept new" } else { "new" });
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
}

#[test]
fn a_second_run_is_refused_and_a_failed_one_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, "old").unwrap();
    let mut first = PartFile::lock(&path).unwrap();
    first.write_all(b"new").unwrap();
    let refusal = PartFile::lock(&path).err().unwrap();
    assert!(refusal.message().ends_with("another run is writing it"), "{refusal}");
    drop(first);
    assert_eq!(content(&path), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn an_empty_compressed_file_can_be_added_to() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.gz");
    PartFile::lock(&path).unwrap().finish().unwrap();
    assert!(fs::read(&path).unwrap().starts_with(&[0x1f, 0x8b]));
    for expected in ["a", "aa"] {
        let mut file = PartFile::lock(&path).unwrap();
        file.start_from_existing().unwrap();
        file.write_all(b"a").unwrap();
        file.finish().unwrap();
        assert_eq!(content(&path), expected);
    }
}
