//! Columns to rows, and rows to columns.

use foldhash::HashMap;
use indexmap::IndexSet;
use mig_core::{Result, Value};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Field, Fields, Format, Kind, Opened, Operator, Out, Row, Site, Step, options};

use super::Neighbours;
use super::aggregate::{Aggregate, Method, Tally};
use crate::fields::{Input, Named};

options! {
    pub struct Folded {
        /// Field
        name: FieldName = "name",
        /// Type
        label: String = "value",
        /// New field
        target: String = "norm",
    }

    pub struct Normaliser {
        /// Field for the type
        label_field: String = "typefield" new "type",
        /// Fields
        fields: Vec<Folded> = "fields/field",
    }

    pub struct Spread {
        /// New field
        name: String = "target_name",
        /// Value field
        subject: FieldName = "field_name",
        /// Key value
        key: Var = "key_value",
        /// Type
        kind: Kind = "target_type",
        /// Format
        mask: String = "target_format",
        /// Length
        length: i64 = "target_length" or "-1",
        /// Precision
        precision: i64 = "target_precision" or "-1",
        /// Decimal
        decimal: String = "target_decimal_symbol",
        /// Grouping
        grouping: String = "target_grouping_symbol",
        /// Aggregation
        method: Method = "target_aggregation_type",
    }

    pub struct Denormaliser {
        /// Key field
        key: FieldName = "key_field",
        /// Group by
        groups: Vec<Named> = "group/field",
        /// New fields
        targets: Vec<Spread> = "fields/field",
    }
}

/// The fields that are not among `used`, and where they are.
fn others(fields: &Fields, used: &[usize]) -> (Fields, Vec<usize>) {
    let kept: Vec<_> = (0..fields.len()).filter(|index| !used.contains(index)).collect();
    (kept.iter().map(|&index| fields[index].clone()).collect(), kept)
}

impl Step for Normaliser {
    fn open(&self, site: &Site) -> Result<Opened> {
        let indexes = site.input.indexes(self.fields.iter().map(|it| &it.name))?;
        let (mut fields, kept) = others(&site.input, &indexes);
        fields.push(Field::new(&self.label_field, Kind::String));
        let labels: IndexSet<_> = self.fields.iter().map(|it| it.label.as_str()).collect();
        let targets: IndexSet<_> = self.fields.iter().map(|it| it.target.as_str()).collect();
        let source = |wanted: &dyn Fn(&Folded) -> bool| {
            self.fields.iter().position(wanted).map(|at| indexes[at])
        };
        for target in &targets {
            fields.push(
                site.input[source(&|it| it.target == *target).expect("it is listed")]
                    .renamed(target),
            );
        }
        let sources = |label: &str| {
            targets
                .iter()
                .map(|target| source(&|it| it.label == label && it.target == *target))
                .collect()
        };
        let lines: Vec<(Value, Vec<Option<usize>>)> =
            labels.iter().map(|&label| (label.into(), sources(label))).collect();
        Opened::each(fields, move |row, out| {
            lines.iter().try_for_each(|(label, sources)| {
                let values =
                    sources.iter().map(|source| source.map(|index| row[index].clone()).into());
                out.emit(
                    kept.iter()
                        .map(|&index| row[index].clone())
                        .chain([label.clone()])
                        .chain(values),
                )
            })
        })
    }
}

struct Pivot {
    neighbours: Neighbours,
    key: Input,
    kept: Vec<usize>,
    /// The targets that each key value feeds.
    by_key: HashMap<String, Vec<usize>>,
    /// For each target: where its value is, how that is read, and how it is summed up.
    targets: Vec<(usize, Format, Aggregate)>,
    current: Option<(Row, Vec<Tally>)>,
}

impl Step for Denormaliser {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (key, subjects) = (
            Input::new(site, &self.key)?,
            site.input.indexes(self.targets.iter().map(|it| &it.subject))?,
        );
        let (mut fields, kept) = others(&site.input, &[&subjects[..], &[key.index]].concat());
        let (mut by_key, mut targets) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (it, index) in self.targets.iter().zip(subjects) {
            let source = site.input[index].masked(&it.mask);
            let source = if it.decimal.is_empty() {
                source
            } else {
                Field { decimal: it.decimal.clone(), grouping: it.grouping.clone(), ..source }
            };
            let field = Field {
                length: it.length,
                precision: it.precision,
                ..Field::new(&it.name, it.kind.or(source.kind)).masked(&it.mask)
            };
            by_key.entry(it.key.0.clone()).or_default().push(targets.len());
            targets.push((
                index,
                site.format(&source),
                Aggregate { method: it.method, format: site.format(&field), argument: ",".into() },
            ));
            fields.push(field);
        }
        let neighbours = Neighbours::sorted(site.key(&site.input, &self.groups)?, &site.losses);
        Opened::new(fields, Pivot { neighbours, key, kept, by_key, targets, current: None })
    }
}

impl Operator for Pivot {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        if self.neighbours.starts_group(row)? {
            self.finish(out)?;
        }
        let (last, tallies) = self.current.get_or_insert_with(|| {
            (Row::new(), self.targets.iter().map(|_| Tally::default()).collect())
        });
        for &target in self.by_key.get(&*self.key.text(row)?).into_iter().flatten() {
            let (index, format, aggregate) = &self.targets[target];
            let kind = if aggregate.method == Method::CountValues {
                Kind::None
            } else {
                aggregate.format.field.kind
            };
            aggregate.add(&mut tallies[target], &format.converted(&row[*index], kind)?)?;
        }
        std::mem::swap(last, row);
        Ok(())
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        let Some((mut last, mut tallies)) = self.current.take() else { return Ok(()) };
        let results = self
            .targets
            .iter()
            .zip(&mut tallies)
            .map(|((.., aggregate), tally)| aggregate.result(tally));
        let results = results.collect::<Result<Row>>()?;
        out.emit(self.kept.iter().map(|&index| last[index].take()).chain(results))
    }
}
