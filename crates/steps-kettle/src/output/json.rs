//! JSON output: blocks of rows as `{"block": [rows]}`, to files or into a field.

use mig_core::{Result, Value};
use mig_format_json::JsonWriter;
use mig_kettle::options::{Charset, FieldName, Unsupported, Var};
use mig_kettle::{
    Context, Field, Kind, Opened, Operator, Out, Row, Site, Step, choices, files, options,
};

use super::naming::Naming;
use super::sink::{Packing, Sink};
use crate::fields::Input;

choices! {
    pub enum Destination { File = "writetofile", Field = "outputvalue", Both = "both", }
}

options! {
    pub struct Member {
        /// Field
        field: FieldName = "name",
        /// Name in the JSON
        name: String = "element",
    }

    pub struct JsonOutput {
        /// Write to
        destination: Destination = "operation_type" new "writetofile",
        /// Name of the block
        block: Var = "jsonBloc" new "data",
        /// Rows in a block, or 0 for all
        rows_each: u64 = "nrRowsInBloc" new "0",
        /// New field
        field: Var = "outputValue" new "outputValue",
        /// File
        naming: Naming = "file",
        /// Append
        appends: bool = "file/append",
        /// Make the folder
        makes_folder: bool = "file/create_parent_folder",
        /// Add the file to the result
        adds_result: bool = "addtoresult",
        /// Encoding
        charset: Charset = "encoding" new "UTF-8",
        /// Compatibility mode
        _compatible: Unsupported = "compatibility_mode",
        /// Fields
        members: Vec<Member> = "fields/field",
    }
}

struct Blocks {
    options: JsonOutput,
    context: Context,
    inputs: Vec<Input>,
    writer: JsonWriter,
    count: u64,
    /// The open block's file, its text for the field, and its last row.
    sink: Option<Sink>,
    text: String,
    last: Option<Row>,
}

impl Step for JsonOutput {
    fn writes(&self) -> bool {
        self.destination != Destination::Field
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        if self.writes() {
            self.naming.check(site, self.makes_folder)?;
        }
        let names =
            self.members.iter().map(|it| if it.name.is_empty() { &*it.field } else { &it.name });
        let (inputs, (count, sink, text, last)) =
            (Input::all(site, self.members.iter().map(|it| &it.field))?, Default::default());
        let blocks = Blocks {
            options: self.clone(),
            context: site.context.clone(),
            inputs,
            writer: JsonWriter::new(names),
            count,
            sink,
            text,
            last,
        };
        Opened::new(
            site.input.with(
                (self.destination != Destination::File)
                    .then(|| Field::new(&self.field, Kind::String)),
            ),
            blocks,
        )
    }
}

impl Blocks {
    fn add(&mut self, text: &str) -> Result<()> {
        if self.options.destination != Destination::File {
            self.text.push_str(text);
        }
        self.sink.as_mut().map_or(Ok(()), |sink| {
            sink.text.push_str(text);
            sink.added(sink.text.len() - text.len())
        })
    }

    fn begin(&mut self) -> Result<()> {
        let options = &self.options;
        if options.writes() {
            let path = options.naming.path(
                &self.context,
                &options.naming.name,
                self.count.checked_div(options.rows_each),
            )?;
            if options.makes_folder {
                files::make_parent(&path)?;
            }
            self.sink = Some(Sink::create(&path, options.charset, Packing::None, options.appends)?);
            if options.adds_result {
                self.context.add_result_file(&path);
            }
        }
        self.add(&format!("{{{}:[", serde_json::Value::from(&*options.block)))
    }
}

impl Operator for Blocks {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let member = |input: &Input| match &row[input.index] {
            Value::Float(number) if number.is_finite() => {
                Ok(Value::Json(mig_java::double_to_string(*number).into()))
            }
            value @ (Value::Null | Value::Bool(_) | Value::Int(_) | Value::Decimal(_)) => {
                Ok(value.clone())
            }
            _ => input.text(row).map(|text| text.as_ref().into()),
        };
        let mut object = Vec::new();
        self.writer.row(&self.inputs.iter().map(member).collect::<Result<Row>>()?, &mut object)?;
        if self.last.is_none() { self.begin() } else { self.add(",") }?;
        self.add(&String::from_utf8_lossy(&object))?;
        self.count += 1;
        out.lines().output += 1;
        self.last = Some(if self.options.destination == Destination::File {
            Row::new()
        } else {
            row.clone()
        });
        if self.options.destination == Destination::File {
            out.push(row)?;
        }
        if self.count.is_multiple_of(self.options.rows_each) { self.finish(out) } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        let Some(last) = self.last.take() else { return Ok(()) };
        self.add("]}")?;
        self.sink.take().map_or(Ok(()), Sink::close)?;
        match self.options.destination {
            Destination::File => Ok(()),
            _ => out.emit(last.into_iter().chain([std::mem::take(&mut self.text).into()])),
        }
    }
}
