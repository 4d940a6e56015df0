//! Paths as real migrations spell them, against a checkout that is laid out differently.

use std::fs;
use std::path::Path;

use mig_fetch_file::Paths;

fn checkout(top: &Path) -> Paths {
    for file in ["data/x.csv", "www/in/a b.csv", "code/my-shop/d/x.csv", "pub/x.csv", "old/x.csv"] {
        let path = top.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file).unwrap();
    }
    let old = top.join("old").display().to_string();
    Paths {
        root: top.join("www"),
        project: top.into(),
        streams: [("public".into(), top.join("pub"))].into(),
        modules: [("shop".into(), top.join("code/my-shop"))].into(),
        rewrites: vec![("/srv".into(), "/nowhere".into()), ("/srv/in/".into(), old)],
    }
}

#[test]
fn each_spelling_finds_its_file() {
    let top = tempfile::tempdir().unwrap();
    let paths = checkout(top.path());
    for (location, file) in [
        ("../data/x.csv", "data/x.csv"),
        ("data/x.csv", "data/x.csv"),
        (r"..\data\x.csv", "data/x.csv"),
        ("/var/www/docroot/in/a b.csv", "www/in/a b.csv"),
        ("file:///app/web/in/a%20b.csv", "www/in/a b.csv"),
        ("modules/custom/shop/d/x.csv", "code/my-shop/d/x.csv"),
        ("/modules/contrib/my-shop/d/x.csv", "code/my-shop/d/x.csv"),
        ("web/profiles/p/modules/shop/d/x.csv", "code/my-shop/d/x.csv"),
        (r"C:\sites\a\web\modules\shop\d\x.csv", "code/my-shop/d/x.csv"),
        ("module://shop/d/x.csv", "code/my-shop/d/x.csv"),
        ("public://x.csv", "pub/x.csv"),
        ("public:///a/../x.csv", "pub/x.csv"),
        ("sites/default/files/x.csv", "pub/x.csv"),
        ("/srv/in/x.csv", "old/x.csv"),
    ] {
        let found = paths.find(location).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(fs::read_to_string(found).unwrap(), file, "{location}");
    }
}

#[test]
fn each_miss_names_its_cause() {
    let top = tempfile::tempdir().unwrap();
    let paths = checkout(top.path());
    for (location, cause) in [
        ("modules/custom/shop/y.csv", "my-shop"),
        ("private://x.csv", "--stream private=DIR"),
        ("module://other/x.csv", "other.info.yml"),
        ("public://../data/x.csv", "leads out of public://"),
        (r"public://a\..\..\data\x.csv", "leads out of public://"),
        ("/srv/input/x.csv", "/nowhere/input/x.csv"),
        ("", "is empty"),
    ] {
        let error = paths.find(location).unwrap_err().to_string();
        assert!(error.contains(cause), "{location}: {error}");
    }
}
