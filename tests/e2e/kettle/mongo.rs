//! MongoDB input and output.

use mig_testkit::servers::MONGODB;

use super::{OUT, transform};

#[test]
fn documents_are_written_changed_and_read() {
    let run = |notation: String| {
        let (ran, out) = transform(&MONGODB.url(), &notation);
        ran.exits(0);
        out
    };
    let field = |name, more| {
        format!(
            "mongo_field{{incoming_field_name={name} use_incoming_field_name_as_mongo_field_name {more}}}"
        )
    };
    let fields = format!(
        "mongo_fields{{{} {}}}",
        field("id", "update_match_field"),
        field("city", "mongo_doc_path=home")
    );
    let output = format!("db: MongoDbOutput mongo_db=mig_kettle mongo_collection=people {fields}");
    run(format!("a: rows id:Integer,city 1,Oslo 2,Rome\n{output} truncate\na > db"));
    run(format!("a: rows id:Integer,city 2,Graz 3,Lima\n{output} update upsert\na > db"));
    let picked = "mongo_field{field_name=id field_path=$.id field_type=Integer} mongo_field{field_name=c field_path=$.home.city field_type=String}";
    let query = "json_query=`{ id: { $gt: 1 } }`";
    let input = format!(
        "db: MongoDbInput db_name=mig_kettle collection=people {query} output_json=N mongo_fields{{{picked}}}"
    );
    assert_eq!(run(format!("{input}\n{OUT}\ndb > o")), "2,Graz 3,Lima");
}
