use mig_core::{Error, Result, Value};
use mig_kettle::{Field, Kind, Opened, Site, Step, choices, options};

choices! {
    pub enum Random {
        Number = "random number",
        Integer = "random integer",
        Text = "random string",
        Uuid = "random uuid" | "random uuid4",
        Md5Key = "random machmacmd5",
        Sha1Key = "random machmacsha1",
    }
}

options! {
    pub struct Drawn {
        /// Name
        name: String = "name",
        /// Type
        kind: Random = "type" new "random number",
    }

    pub struct RandomValue {
        /// Fields
        fields: Vec<Drawn> = "fields/field",
    }
}

impl Random {
    /// From the system's generator, since people use these as keys and tokens.
    fn draw(self) -> Result<Value> {
        let mut bytes = [0; 64];
        let length = if matches!(self, Self::Md5Key | Self::Sha1Key) { 64 } else { 16 };
        getrandom::fill(&mut bytes[..length]).map_err(|error| Error::fatal(error.to_string()))?;
        let mut uuid: [u8; 16] = *bytes.first_chunk().expect("it is longer");
        let bits = u128::from_le_bytes(uuid) as u64;
        (uuid[6], uuid[8]) = (uuid[6] & 0x0F | 0x40, uuid[8] & 0x3F | 0x80);
        let base32 = |place: u32| char::from_digit((bits >> 1 >> (5 * place) & 31) as u32, 32);
        Ok(match self {
            Self::Number => ((bits >> 11) as f64 / (1_u64 << 53) as f64).into(),
            Self::Integer => (bits as i32).into(),
            Self::Text => (0..13).rev().filter_map(base32).collect::<String>().into(),
            Self::Uuid => Value::Uuid(uuid).to_string().into(),
            Self::Md5Key | Self::Sha1Key => const_hex::encode(bytes).into(),
        })
    }
}

impl Step for RandomValue {
    fn open(&self, site: &Site) -> Result<Opened> {
        let field = |it: &Drawn| Ok(Field::new(&it.name, Kind::of(&it.kind.draw()?)));
        let (fields, drawn) =
            (self.fields.iter().map(field).collect::<Result<Vec<_>>>()?, self.fields.clone());
        let opened = Opened::map(site.input.with(fields), move |row| {
            drawn.iter().try_for_each(|it| it.kind.draw().map(|value| row.push(value)))
        });
        Ok(opened?.starting_itself())
    }
}
