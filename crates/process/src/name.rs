use mig_core::{Place, Text};

/// A property as a migration names it: `title`, `body/value`, or `@title` in the destination.
#[derive(Debug, Clone)]
pub struct Name {
    /// Whether it names something already in the destination.
    pub in_destination: bool,
    /// The top-level property.
    pub head: Text,
    /// The keys that lead into it.
    pub path: Vec<Text>,
    /// Where the name is written.
    pub place: Place,
}

impl Name {
    /// Reads a name. Each leading `@@` stands for one `@`; one left over means the destination.
    pub fn parse(text: &str, place: &Place) -> Self {
        let marks = text.bytes().take_while(|&byte| byte == b'@').count();
        Self::on_side(marks % 2 == 1, &text[marks.div_ceil(2)..], place)
    }

    /// A path in the source or in the destination, in which `@` means nothing.
    pub fn on_side(in_destination: bool, path: &str, place: &Place) -> Self {
        let mut keys = path.split('/').map(Text::from);
        let head = keys.next().unwrap_or_default();
        Self { in_destination, head, path: keys.collect(), place: place.clone() }
    }
}
