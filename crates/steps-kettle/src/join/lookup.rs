//! Joins that read one side whole before the main rows.

use mig_core::{Error, Result, Value};
use mig_kettle::options::{FieldName, StepName};
use mig_kettle::{
    Condition, Field, Key, Kind, Losses, Opened, Operator, Out, Row, Site, Step, Test, options,
};
use mig_spill::{RowMap, RowQueue};

options! {
    pub struct Matched {
        /// Field
        ours: FieldName = "name",
        /// Lookup field
        theirs: String = "field",
    }

    pub struct Fetched {
        /// Lookup field
        name: String = "name",
        /// New name
        rename: String = "rename",
        /// Default
        default: String = "default",
        /// Type
        kind: Kind = "type",
    }

    pub struct StreamLookup {
        /// Lookup step
        from: StepName = "from",
        /// Keys
        keys: Vec<Matched> = "lookup/key",
        /// Fields to get
        values: Vec<Fetched> = "lookup/value",
    }

    pub struct JoinRows {
        /// Main step
        main: StepName = "main",
        /// Condition
        condition: Condition = "compare/condition",
    }
}

impl Fetched {
    /// What a row gets if nothing matches.
    pub fn default(&self, site: &Site, kind: Kind) -> Result<Value> {
        if self.default.is_empty() {
            Ok(Value::Null)
        } else {
            site.format(&Field::new(&self.name, kind)).read(&self.default)
        }
    }
}

struct Lookup {
    ours: Key,
    theirs: Key,
    wanted: Vec<usize>,
    defaults: Row,
    map: RowMap,
    bytes: Vec<u8>,
    losses: Losses,
}

impl Step for StreamLookup {
    fn sides(&self) -> Vec<&str> {
        vec![&self.from]
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let side = &site.sides[0];
        let theirs = site.key(side, self.keys.iter().map(|it| &it.theirs))?.exact();
        let ours = site.key(&site.input, self.keys.iter().map(|it| &it.ours))?.like(&theirs);
        let wanted = side.indexes(self.values.iter().map(|it| &it.name))?;
        let added: Vec<_> = self
            .values
            .iter()
            .zip(&wanted)
            .map(|(it, &index)| side[index].renamed(&it.rename))
            .collect();
        let defaults = self
            .values
            .iter()
            .zip(&added)
            .map(|(it, field)| it.default(site, field.kind.or(it.kind)))
            .collect::<Result<_>>()?;
        let lookup = Lookup {
            ours,
            theirs,
            wanted,
            defaults,
            map: RowMap::default(),
            bytes: Vec::new(),
            losses: site.losses.clone(),
        };
        Opened::new(site.input.with(added), lookup)
    }
}

impl Operator for Lookup {
    fn side(&mut self, _: usize, row: &mut Row, _: &mut Out<'_>) -> Result<()> {
        self.theirs.write(row, &mut self.bytes)?;
        if !self.map.insert(
            &self.bytes,
            &self.wanted.iter().map(|&index| row[index].clone()).collect::<Row>(),
        )? {
            self.losses.note("", "a key came again in the lookup stream, and its last row won");
        }
        Ok(())
    }

    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        self.ours.write(row, &mut self.bytes)?;
        out.emit(
            row.drain(..)
                .chain(self.map.get(&self.bytes)?.unwrap_or_else(|| self.defaults.clone())),
        )
    }
}

/// The product of its inputs, in hop order with the main one first.
struct Product {
    /// For each input, its place in that order.
    places: Vec<usize>,
    rows: Vec<RowQueue>,
    test: Test,
}

impl Step for JoinRows {
    fn keeps_inputs_apart(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        if site.sides.is_empty() {
            return Err(Error::fatal("no hop leads to it"));
        }
        let main = site
            .side_names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(&self.main))
            .unwrap_or(0);
        let mut order: Vec<_> = (0..site.sides.len()).collect();
        order[..=main].rotate_right(1);
        let fields = order.iter().flat_map(|&side| site.sides[side].iter().cloned()).collect();
        let test = self.condition.compile(&fields, site)?;
        let places =
            (0..order.len()).filter_map(|side| order.iter().position(|it| *it == side)).collect();
        Opened::new(
            fields,
            Product { places, rows: order.iter().map(|_| RowQueue::default()).collect(), test },
        )
    }
}

fn multiply(row: &mut Row, others: &[RowQueue], test: &Test, out: &mut Out<'_>) -> Result<()> {
    let Some((next, rest)) = others.split_first() else {
        return if test.holds(row)? { out.emit(row.iter().cloned()) } else { Ok(()) };
    };
    let width = row.len();
    next.scan(&mut |part| {
        row.truncate(width);
        row.extend_from_slice(part);
        multiply(row, rest, test, out)
    })
}

impl Operator for Product {
    fn side(&mut self, side: usize, row: &mut Row, _: &mut Out<'_>) -> Result<()> {
        self.rows[self.places[side]].push(std::mem::take(row))
    }

    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        multiply(row, &self.rows[1..], &self.test, out)
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        for number in 0_u64.. {
            let Some(mut row) = self.rows[0].pop()? else { break };
            self.row(&mut row, out)?;
            if number.is_multiple_of(64) {
                out.tick()?;
            }
        }
        Ok(())
    }
}
