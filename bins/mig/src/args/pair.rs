/// Reads `NAME=VALUE`. Unlike clap's own errors, its error does not repeat what may be a password.
#[derive(Clone)]
pub struct Pair;

impl clap::builder::TypedValueParser for Pair {
    type Value = (String, String);

    fn parse_ref(
        &self,
        _: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let pair = text
            .to_str()
            .and_then(|text| text.split_once('='))
            .filter(|(name, _)| !name.is_empty());
        pair.map(|(name, value)| (name.into(), value.into())).ok_or_else(|| {
            let flag = flag.map(ToString::to_string).unwrap_or_default();
            clap::Error::raw(
                clap::error::ErrorKind::InvalidValue,
                format!("`{flag}` needs a name, `=` and a value\n"),
            )
        })
    }
}
