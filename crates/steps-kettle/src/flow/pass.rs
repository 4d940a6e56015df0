//! Steps that pass rows on as they are.

use mig_core::{Batch, Result, Value};
use mig_kettle::options::{FieldName, StepName, Var};
use mig_kettle::{Kind, Opened, Operator, Out, Row, Site, Step, options};
use mig_spill::RowQueue;

options! {
    pub struct Dummy {}

    pub struct Append {
        /// Head
        head: StepName = "head_name",
        /// Tail
        tail: StepName = "tail_name",
    }

    pub struct Blocking {
        /// Pass all rows, and not just the last
        passes_all: bool = "pass_all_rows",
    }

    pub struct Awaited {
        /// Step
        name: StepName = "name",
    }

    pub struct BlockUntil {
        /// Steps to wait for
        steps: Vec<Awaited> = "steps/step",
    }

    pub struct DetectLastRow {
        /// Result field
        result: Var = "resultfieldname" new "last",
    }

    pub struct CloneRow {
        /// Clones
        count: usize = "nrclones" new "1",
        /// Take their number from a field
        is_in_field: bool = "nrcloneinfield",
        /// Field with their number
        count_field: FieldName = "nrclonefield",
        /// Add a flag
        has_flag: bool = "addcloneflag",
        /// Flag field
        flag: Var = "cloneflagfield",
        /// Number the clones
        has_number: bool = "addclonenum",
        /// Number field
        number: Var = "clonenumfield",
    }
}

/// Passes whole batches on.
pub struct Pass;

impl Operator for Pass {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        out.push(row)
    }

    fn batch(&mut self, batch: Batch, out: &mut Out<'_>) -> Result<()> {
        out.forward(batch)
    }
}

impl Step for Dummy {
    fn open(&self, site: &Site) -> Result<Opened> {
        Opened::new(site.input.clone(), Pass)
    }
}

impl Step for BlockUntil {
    fn awaits(&self) -> Vec<&str> {
        self.steps.iter().map(|step| &*step.name).collect()
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        Opened::new(site.input.clone(), Pass)
    }
}

/// Rows that leave once the input has ended.
struct Held {
    rows: RowQueue,
    keeps_all: bool,
}

impl Operator for Held {
    fn side(&mut self, side: usize, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        if side == 0 { out.push(row) } else { self.row(row, out) }
    }

    fn row(&mut self, row: &mut Row, _: &mut Out<'_>) -> Result<()> {
        if !self.keeps_all {
            self.rows.pop()?;
        }
        self.rows.push(std::mem::take(row))
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        while let Some(row) = self.rows.pop()? {
            out.emit(row)?;
        }
        Ok(())
    }
}

impl Step for Append {
    fn sides(&self) -> Vec<&str> {
        vec![&self.head, &self.tail]
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        crate::join::require_alike(&site.sides[0], &site.sides[1])?;
        Opened::new(site.sides[0].clone(), Held { rows: RowQueue::default(), keeps_all: true })
    }
}

impl Step for Blocking {
    fn open(&self, site: &Site) -> Result<Opened> {
        Opened::new(
            site.input.clone(),
            Held { rows: RowQueue::default(), keeps_all: self.passes_all },
        )
    }
}

struct Latest(Option<Row>);

impl Operator for Latest {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let earlier = self.0.replace(std::mem::take(row));
        earlier.map_or(Ok(()), |row| out.emit(row.into_iter().chain([false.into()])))
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        self.0.take().map_or(Ok(()), |row| out.emit(row.into_iter().chain([true.into()])))
    }
}

impl Step for DetectLastRow {
    fn open(&self, site: &Site) -> Result<Opened> {
        Opened::new(
            site.input.with([mig_kettle::Field::new(&self.result, Kind::Boolean)]),
            Latest(None),
        )
    }
}

impl Step for CloneRow {
    fn open(&self, site: &Site) -> Result<Opened> {
        let mut fields = site.input.clone();
        let has_flag = self.has_flag && fields.add(&self.flag, Kind::Boolean);
        let has_number = self.has_number && fields.add(&self.number, Kind::Integer);
        let counted = self
            .is_in_field
            .then(|| crate::fields::Input::new(site, &self.count_field))
            .transpose()?;
        let fixed = self.count as i64;
        Opened::each(fields, move |row, out| {
            let count = counted.as_ref().map_or(Ok(fixed), |it| it.format.int(&row[it.index]))?;
            (0..=count.max(0)).try_for_each(|number| {
                let added = [
                    has_flag.then_some(Value::Bool(number > 0)),
                    has_number.then_some(number.into()),
                ];
                out.emit(row.iter().cloned().chain(added.into_iter().flatten()))
            })
        })
    }
}
