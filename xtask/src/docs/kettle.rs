//! The list of Kettle's steps and job entries, with the options that each refuses.

use mig_kettle::options::Shape;
use mig_steps_kettle::Plugin;

pub fn page() -> String {
    format!(
        "# Kettle steps and job entries\n\n\
         These are the types that [`mig run`](kettle.md) takes. A file that uses another, or sets an option in the last\n\
         column, is refused before it runs; so is a choice that is not built, such as a rare calculation. `cargo xtask docs`\n\
         writes this page.\n\n## Steps\n\n{}\n## Job entries\n\n{}",
        table(mig_steps_kettle::STEPS),
        table(mig_spec_kettle::ENTRIES)
    )
}

fn table<T: ?Sized>(plugins: &[Plugin<T>]) -> String {
    let line = |it: &Plugin<T>| {
        format!(
            "| {} | {} | `{}` | {} |\n",
            it.category,
            it.title,
            it.id,
            refused("", &(it.shape)()).join("; ")
        )
    };
    format!(
        "| group | name | type | refused |\n| --- | --- | --- | --- |\n{}",
        plugins.iter().map(line).collect::<String>()
    )
}

fn refused(label: &'static str, shape: &Shape) -> Vec<&'static str> {
    match shape {
        Shape::Unsupported => vec![label],
        Shape::Group(options) => {
            options.iter().flat_map(|it| refused(it.label, &it.shape)).collect()
        }
        Shape::List(item) | Shape::Zipped(item) => refused(label, item),
        _ => Vec::new(),
    }
}
