use indexmap::IndexMap;
use mig_core::{Result, Value};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Field, Fields, Key, Kind, Opened, Operator, Out, Row, Site, Step, options};
use mig_spill::{RowQueue, RowSorter};

use super::Neighbours;
use super::aggregate::{Aggregate, Method, Tally};
use crate::fields::Named;

/// Groups that start after this much is held are sorted on disk, and summed up at the end.
const IN_MEMORY: usize = 64 << 20;

options! {
    pub struct Summary {
        /// New field
        name: String = "aggregate",
        /// Subject
        subject: FieldName = "subject",
        /// Type
        method: Method = "type" new "SUM",
        /// Separator or percentile
        argument: Var = "valuefield",
    }

    pub struct MemoryGroupBy {
        /// Group by
        keys: Vec<Named> = "group/field",
        /// Aggregates
        summaries: Vec<Summary> = "fields/field",
        /// Give a row even if none came
        always_answers: bool = "give_back_row",
    }

    pub struct GroupBy {
        /// Groups
        groups: MemoryGroupBy = "",
        /// Keep all rows
        keeps_rows: bool = "all_rows",
        /// Number the rows of each group
        is_numbered: bool = "add_linenr",
        /// Number field
        number: String = "linenr_fieldname",
    }
}

/// How groups are told apart and summed up.
struct Grouping {
    key: Key,
    /// Each with the index of its subject, which counting rows needs none of.
    aggregates: Vec<(Option<usize>, Aggregate)>,
    must_answer: bool,
    /// The count of distinct values where all are null, on which the two steps differ.
    none_distinct: Value,
}

struct Group {
    key: Row,
    tallies: Vec<Tally>,
}

impl MemoryGroupBy {
    /// With the fields of the key, and those of the aggregates.
    fn grouping(
        &self,
        site: &Site,
        none_distinct: Value,
    ) -> Result<(Grouping, Fields, Vec<Field>)> {
        let (key, mut aggregates, mut fields) =
            (site.key(&site.input, &self.keys)?, Vec::new(), Vec::new());
        for it in &self.summaries {
            let index = if it.method == Method::CountRows {
                site.input.position(&it.subject)
            } else {
                Some(site.input.index(&it.subject)?)
            };
            let subject = index.map_or_else(
                || Field::new(&it.name, Kind::None),
                |index| site.input[index].clone(),
            );
            let argument = if it.method == Method::JoinWithCommas {
                ", ".into()
            } else {
                it.argument.0.clone()
            };
            let aggregate =
                Aggregate { method: it.method, format: site.format(&subject), argument };
            fields.push(aggregate.field(&it.name));
            aggregates.push((index, aggregate));
        }
        let key_fields = key.indexes().map(|index| site.input[index].clone()).collect();
        Ok((
            Grouping { key, aggregates, must_answer: self.always_answers, none_distinct },
            key_fields,
            fields,
        ))
    }
}

impl Grouping {
    /// A row that is too short gives nulls.
    fn start(&mut self, row: &[Value]) -> Group {
        self.must_answer = false;
        let key =
            self.key.indexes().map(|index| row.get(index).cloned().unwrap_or_default()).collect();
        Group { key, tallies: self.aggregates.iter().map(|_| Tally::default()).collect() }
    }

    fn add(&self, group: &mut Group, row: &[Value]) -> Result<usize> {
        let pairs = self.aggregates.iter().zip(&mut group.tallies);
        pairs
            .map(|((index, aggregate), tally)| {
                aggregate.add(tally, index.map_or(&Value::Null, |index| &row[index]))
            })
            .sum()
    }

    fn results(&self, group: &mut Group) -> Result<Row> {
        self.aggregates
            .iter()
            .zip(&mut group.tallies)
            .map(|((_, aggregate), tally)| match aggregate.result(tally)? {
                Value::Int(0) if aggregate.method == Method::CountDistinct => {
                    Ok(self.none_distinct.clone())
                }
                result => Ok(result),
            })
            .collect()
    }

    fn emit(&self, mut group: Group, out: &mut Out<'_>) -> Result<()> {
        let results = self.results(&mut group)?;
        out.emit(group.key.into_iter().chain(results))
    }

    fn answer_anyway(&mut self, out: &mut Out<'_>) -> Result<()> {
        if !self.must_answer {
            return Ok(());
        }
        let empty = self.start(&[]);
        self.emit(empty, out)
    }
}

/// Groups neighbouring rows.
struct Sorted {
    grouping: Grouping,
    neighbours: Neighbours,
    current: Option<Group>,
    /// The group's rows, if all are passed on, and whether they are numbered.
    kept: Option<(RowQueue, bool)>,
}

impl Step for GroupBy {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (mut grouping, key_fields, summaries) = self.groups.grouping(site, Value::Null)?;
        let mut fields = if self.keeps_rows { site.input.clone() } else { key_fields };
        let kept = self.keeps_rows.then(|| {
            (RowQueue::default(), self.is_numbered && fields.add(&self.number, Kind::Integer))
        });
        grouping.must_answer &= !self.keeps_rows;
        let neighbours = Neighbours::sorted(grouping.key.clone(), &site.losses);
        Opened::new(fields.with(summaries), Sorted { grouping, neighbours, current: None, kept })
    }
}

impl Sorted {
    fn close(&mut self, out: &mut Out<'_>) -> Result<()> {
        let Some(mut group) = self.current.take() else { return Ok(()) };
        let Some((rows, is_numbered)) = &mut self.kept else {
            return self.grouping.emit(group, out);
        };
        let (mut results, mut running, mut number) =
            (self.grouping.results(&mut group)?, self.grouping.start(&[]), 0_i64);
        while let Some(row) = rows.pop()? {
            number += 1;
            for (((index, aggregate), tally), result) in
                self.grouping.aggregates.iter().zip(&mut running.tallies).zip(&mut results)
            {
                if let Some(index) = index.filter(|_| aggregate.is_running()) {
                    aggregate.add(tally, &row[index])?;
                    *result = aggregate.result(tally)?;
                }
            }
            out.emit(
                row.into_iter()
                    .chain(is_numbered.then_some(number.into()))
                    .chain(results.iter().cloned()),
            )?;
        }
        Ok(())
    }
}

impl Operator for Sorted {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        if self.neighbours.starts_group(row)? {
            self.close(out)?;
        }
        let group = self.current.get_or_insert_with(|| self.grouping.start(row));
        self.grouping.add(group, row)?;
        self.kept.as_mut().map_or(Ok(()), |(rows, _)| rows.push(std::mem::take(row)))
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        self.close(out)?;
        self.grouping.answer_anyway(out)
    }
}

struct Hashed {
    grouping: Grouping,
    groups: IndexMap<Box<[u8]>, Group, foldhash::fast::RandomState>,
    bytes: Vec<u8>,
    held: usize,
    overflow: RowSorter,
}

impl Step for MemoryGroupBy {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (mut grouping, key_fields, summaries) = self.grouping(site, Value::Int(0))?;
        grouping.key = grouping.key.exact();
        let (groups, bytes, held, overflow) = Default::default();
        Opened::new(key_fields.with(summaries), Hashed { grouping, groups, bytes, held, overflow })
    }
}

impl Operator for Hashed {
    fn row(&mut self, row: &mut Row, _: &mut Out<'_>) -> Result<()> {
        self.grouping.key.write(row, &mut self.bytes)?;
        let index = match self.groups.get_index_of(self.bytes.as_slice()) {
            Some(index) => index,
            None if self.held >= IN_MEMORY => return self.overflow.push(&self.bytes, row),
            None => {
                let group = self.grouping.start(row);
                self.held += 192
                    + 2 * self.bytes.len()
                    + size_of_val(&*group.key)
                    + size_of_val(&*group.tallies);
                self.groups.insert_full(self.bytes.as_slice().into(), group).0
            }
        };
        self.held += self.grouping.add(&mut self.groups[index], row)?;
        Ok(())
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        std::mem::take(&mut self.groups)
            .into_values()
            .try_for_each(|group| self.grouping.emit(group, out))?;
        let mut current: Option<(Vec<u8>, Group)> = None;
        for sorted in std::mem::take(&mut self.overflow).finish() {
            let (key, row) = sorted?;
            if let Some((_, group)) = current.take_if(|(known, _)| *known != key) {
                self.grouping.emit(group, out)?;
            }
            let (_, group) = current.get_or_insert_with(|| (key, self.grouping.start(&row)));
            self.grouping.add(group, &row)?;
        }
        current.map_or(Ok(()), |(_, group)| self.grouping.emit(group, out))?;
        self.grouping.answer_anyway(out)
    }
}
