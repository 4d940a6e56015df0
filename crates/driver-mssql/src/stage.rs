//! Brings rows to the server as a table that a statement can read: a list of parameters, or for
//! many rows a temporary table filled by bulk load.
//!
//! Rows never go straight into their target by bulk load, which would skip its checks and have
//! tiberius convert the values.

use mig_core::{Result, Value};
use mig_sql::Table;
use tiberius::{ColumnData, TokenRow};

use crate::client::Client;
use crate::location::Location;
use crate::value::Carrier;

/// The server takes 2,100, of which `sp_executesql` uses two.
const MOST_PARAMETERS: usize = 2098;
const MOST_ROWS: usize = 1000;
const MOST_BYTES: usize = 4 << 20;

/// Up to here, one statement with parameters costs less than the round trips of a bulk load.
const FEW_VALUES: usize = 256;
/// A table has at most 1,024 columns, and each `max` value takes up to 24 of a row's 8,060 bytes.
const MOST_STAGED_COLUMNS: usize = 300;
/// tiberius bulk loads no longer value.
const MOST_LOADED_BYTES: usize = 65_535;

/// Some rows, as the table `s`. `s.n` is a row's place in the batch, and its values are `s.c0`, ….
pub(crate) struct Source<'a> {
    /// What follows `FROM`.
    pub sql: String,
    pub bound: Vec<ColumnData<'a>>,
}

pub(crate) struct Stager {
    location: Location,
    /// The outcome of the probe, once it was needed.
    loads_exactly: Option<bool>,
    /// The columns of each temporary table, by its number.
    stages: Vec<Vec<Carrier>>,
}

impl Stager {
    pub(crate) fn new(location: Location) -> Self {
        Self { location, loads_exactly: None, stages: Vec::new() }
    }

    /// Calls `run` until every row has been in one source, and adds up what it returns.
    pub(crate) fn each_source(
        &mut self,
        client: &mut Client,
        table: &Table,
        values: &[Value],
        mut run: impl FnMut(&mut Client, Source<'_>) -> Result<u64>,
    ) -> Result<u64> {
        let carriers: Vec<_> = table.columns.iter().map(|it| Carrier::of(&it.ty)).collect();
        let mut rows = values.chunks(carriers.len()).enumerate();
        if values.len() > FEW_VALUES && carriers.len() <= MOST_STAGED_COLUMNS && self.may_load() {
            let stage = self.stage_for(&carriers);
            fill(client, &stage, &carriers, values)?;
            return run(client, Source { sql: format!("{stage} AS s"), bound: Vec::new() });
        }
        std::iter::from_fn(|| list(&carriers, &mut rows)).map(|source| run(client, source)).sum()
    }

    /// The probe has a session of its own, as its failure may cost the session.
    fn may_load(&mut self) -> bool {
        *self.loads_exactly.get_or_insert_with(|| probe(&self.location).unwrap_or(false))
    }

    fn stage_for(&mut self, carriers: &[Carrier]) -> String {
        let number = self.stages.iter().position(|stage| stage == carriers).unwrap_or_else(|| {
            self.stages.push(carriers.to_vec());
            self.stages.len() - 1
        });
        format!("#mig_stage{number}")
    }
}

/// As many of `rows` as one statement can take, or none when they have run out.
fn list<'a>(
    carriers: &[Carrier],
    rows: &mut impl Iterator<Item = (usize, &'a [Value])>,
) -> Option<Source<'a>> {
    let (mut tuples, mut bound, mut bytes) = (Vec::new(), Vec::new(), 0);
    for (number, row) in rows.take(MOST_ROWS.min(MOST_PARAMETERS / carriers.len()).max(1)) {
        let mut tuple = format!("({number}");
        for (carrier, value) in carriers.iter().zip(row) {
            tuple += &match (carrier, value) {
                // Babelfish refuses a null parameter of these types.
                (Carrier::Text | Carrier::Binary, Value::Null) => {
                    format!(", CAST(NULL AS {})", carrier.declaration())
                }
                _ => {
                    bound.push(carrier.carry(value));
                    format!(", @P{}", bound.len())
                }
            };
            bytes += value.weight();
        }
        tuples.push(tuple + ")");
        if bytes > MOST_BYTES {
            break;
        }
    }
    let names: String = (0..carriers.len()).map(|index| format!(", c{index}")).collect();
    let sql = format!("(VALUES {}) AS s (n{names})", tuples.join(", "));
    (!tuples.is_empty()).then_some(Source { sql, bound })
}

/// Makes the temporary table `stage` hold just these rows. A rollback may have removed it.
fn fill(client: &mut Client, stage: &str, carriers: &[Carrier], values: &[Value]) -> Result<()> {
    let define = |(index, it): (usize, &Carrier)| format!(", c{index} {} NULL", it.declaration());
    let columns: String = carriers.iter().enumerate().map(define).collect();
    client.batch(&format!(
        "IF OBJECT_ID('tempdb..{stage}') IS NULL CREATE TABLE {stage} (n bigint NULL{columns}) \
         ELSE TRUNCATE TABLE {stage}"
    ))?;
    let mut long_rows = Vec::new();
    let loaded = values.chunks(carriers.len()).enumerate().filter_map(|(number, row)| {
        let mut cells = TokenRow::with_capacity(row.len() + 1);
        cells.push(ColumnData::I64(Some(number as i64)));
        carriers.iter().zip(row).for_each(|(carrier, value)| cells.push(carrier.carry(value)));
        if cells.iter().any(is_too_long) {
            long_rows.push((number, row));
            return None;
        }
        Some(cells)
    });
    client.load(stage, loaded)?;
    let mut long_rows = long_rows.into_iter();
    while let Some(Source { sql, bound }) = list(carriers, &mut long_rows) {
        client.count(&format!("INSERT INTO {stage} SELECT * FROM {sql}"), bound)?;
    }
    Ok(())
}

fn is_too_long(cell: &ColumnData<'_>) -> bool {
    match cell {
        // UTF-16 takes at most twice the bytes of UTF-8.
        ColumnData::String(Some(text)) => text.len() * 2 > MOST_LOADED_BYTES,
        ColumnData::Binary(Some(bytes)) => bytes.len() > MOST_LOADED_BYTES,
        _ => false,
    }
}

/// Whether awkward values come back from a bulk load as they were sent.
fn probe(location: &Location) -> Result<bool> {
    const STAGE: &str = "#mig_probe";
    let carriers = [Carrier::Integer, Carrier::Float, Carrier::Text, Carrier::Binary];
    let long_text = "é中😀'\r\n ".repeat(2000);
    let every_byte = (0..=u8::MAX).cycle().take(MOST_LOADED_BYTES).collect();
    let sent = [
        [i64::MIN.into(), (0.1 + 0.2).into(), long_text.into(), Value::Bytes(every_byte)],
        [Value::Null, Value::Null, Value::Null, Value::Null],
        [((1_i64 << 53) + 1).into(), f64::MIN.into(), "".into(), Value::Bytes(Vec::new())],
    ];
    let mut client = Client::connect(location)?;
    fill(&mut client, STAGE, &carriers, sent.as_flattened())?;
    let mut found = Vec::new();
    client.run(
        &format!("SELECT c0, c1, c2, c3 FROM {STAGE} ORDER BY n"),
        Vec::new(),
        &mut |row| {
            found.extend_from_slice(row);
            Ok(())
        },
    )?;
    Ok(found == sent.as_flattened())
}
