//! Joins of streams that are sorted by their keys.

use std::cmp::Ordering;

use mig_core::{Error, Result, Value};
use mig_kettle::options::{FieldName, StepName};
use mig_kettle::{Field, Key, Kind, Opened, Operator, Out, Row, Site, Step, choices, options};
use mig_spill::RowQueue;

use super::require_alike;

choices! {
    pub enum JoinKind { Inner = "INNER", Left = "LEFT OUTER", Right = "RIGHT OUTER", Full = "FULL OUTER", }
}

options! {
    pub struct MergeJoin {
        /// First step
        first: StepName = "step1",
        /// Second step
        second: StepName = "step2",
        /// Type
        kind: JoinKind = "join_type" new "INNER",
        /// Keys of the first
        first_keys: Vec<FieldName> = "keys_1/key",
        /// Keys of the second
        second_keys: Vec<FieldName> = "keys_2/key",
    }

    pub struct MergeRows {
        /// Old rows
        old: StepName = "reference",
        /// New rows
        new: StepName = "compare",
        /// Flag field
        flag: String = "flag_field" new "flagfield",
        /// Keys
        keys: Vec<FieldName> = "keys/key",
        /// Values to compare
        values: Vec<FieldName> = "values/value",
    }

    pub struct Ordered {
        /// Field
        name: FieldName = "name",
        /// Ascending
        ascending: bool = "ascending" new "Y",
    }

    pub struct SortedMerge {
        /// Fields
        fields: Vec<Ordered> = "fields/field",
    }
}

/// The rows of one side that have not been merged yet. Each ends with its key, as bytes.
struct Stream {
    name: String,
    key: Key,
    rows: RowQueue,
    last: Vec<u8>,
    has_ended: bool,
}

impl Stream {
    fn push(&mut self, row: &mut Row) -> Result<()> {
        let key = self.key.of(row)?;
        if key < self.last {
            let cause = format!(
                "the rows of `{}` are not sorted: the key {} comes too late",
                self.name,
                self.key.show(row)
            );
            return Err(Error::fatal(cause)
                .with_hint("put Sort rows before it; a database may order text in another way"));
        }
        self.last.clone_from(&key);
        row.push(Value::Bytes(key));
        self.rows.push(std::mem::take(row))
    }

    fn head(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.rows.peek()?.and_then(|row| {
            if let Some(Value::Bytes(key)) = row.last() { Some(&key[..]) } else { None }
        }))
    }

    fn pop(&mut self) -> Result<Row> {
        let mut row = self.rows.pop()?.expect("it was peeked at");
        row.pop();
        Ok(row)
    }
}

/// Takes the next rows off streams that each have a row or have ended, though not all.
trait Merge: Send {
    fn advance(&mut self, streams: &mut [Stream], out: &mut Out<'_>) -> Result<()>;
}

struct Merging<M>(Vec<Stream>, M);

fn merging<M>(site: &Site, keys: Vec<Key>, merge: M) -> Merging<M> {
    let stream = |(key, name): (&Key, &String)| Stream {
        name: name.clone(),
        key: key.clone().like(&keys[0]),
        rows: RowQueue::default(),
        last: Vec::new(),
        has_ended: false,
    };
    Merging(keys.iter().zip(&site.side_names).map(stream).collect(), merge)
}

impl<M: Merge> Merging<M> {
    fn drain(&mut self, out: &mut Out<'_>) -> Result<()> {
        while self.0.iter().all(|it| it.has_ended || !it.rows.is_empty())
            && self.0.iter().any(|it| !it.rows.is_empty())
        {
            self.1.advance(&mut self.0, out)?;
        }
        Ok(())
    }
}

impl<M: Merge> Operator for Merging<M> {
    fn side(&mut self, side: usize, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        self.0[side].push(row)?;
        self.drain(out)
    }

    fn end_side(&mut self, side: usize, out: &mut Out<'_>) -> Result<()> {
        self.0[side].has_ended = true;
        self.drain(out)
    }

    fn row(&mut self, _: &mut Row, _: &mut Out<'_>) -> Result<()> {
        Err(Error::fatal("it got a row from a step that is not one of its two"))
    }
}

/// Which head comes first. A stream that has ended comes last.
fn order(left: &mut Stream, right: &mut Stream) -> Result<Ordering> {
    Ok(match (left.head()?, right.head()?) {
        (Some(left), Some(right)) => left.cmp(right),
        (left, right) => right.is_some().cmp(&left.is_some()),
    })
}

struct Join {
    kind: JoinKind,
    left_width: usize,
    /// The key that both sides have, and the right side's rows with it.
    shared: Option<Vec<u8>>,
    matches: RowQueue,
}

impl Step for MergeJoin {
    fn validate(&self) -> Result<()> {
        let is_even = self.first_keys.len() == self.second_keys.len();
        is_even
            .then_some(())
            .ok_or_else(|| Error::config("its two steps have different numbers of keys"))
    }

    fn sides(&self) -> Vec<&str> {
        vec![&self.first, &self.second]
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (left, right) = (&site.sides[0], &site.sides[1]);
        let keys = vec![site.key(left, &self.first_keys)?, site.key(right, &self.second_keys)?];
        let join = Join {
            kind: self.kind,
            left_width: left.len(),
            shared: None,
            matches: RowQueue::default(),
        };
        Opened::new(left.with(right.iter().cloned()), merging(site, keys, join))
    }
}

impl Merge for Join {
    fn advance(&mut self, streams: &mut [Stream], out: &mut Out<'_>) -> Result<()> {
        let [left, right] = streams else { unreachable!("it has two sides") };
        if let Some(shared) = self.shared.as_deref() {
            if right.head()? == Some(shared) {
                return self.matches.push(right.pop()?);
            } else if left.head()? == Some(shared) {
                let row = left.pop()?;
                return self.matches.scan(&mut |other| out.emit(row.iter().chain(other).cloned()));
            }
            while self.matches.pop()?.is_some() {}
            self.shared = None;
        }
        match (order(left, right)?, self.kind) {
            (Ordering::Equal, _) => left.head().map(|key| self.shared = key.map(Into::into)),
            (Ordering::Less, JoinKind::Left | JoinKind::Full) => out.emit(left.pop()?),
            (Ordering::Greater, JoinKind::Right | JoinKind::Full) => {
                out.emit(std::iter::repeat_n(Value::Null, self.left_width).chain(right.pop()?))
            }
            (Ordering::Less, _) => left.pop().map(drop),
            (Ordering::Greater, _) => right.pop().map(drop),
        }
    }
}

/// The compared values of the old and the new rows.
struct Diff(Key, Key);

impl Step for MergeRows {
    fn sides(&self) -> Vec<&str> {
        vec![&self.old, &self.new]
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (old, new) = (&site.sides[0], &site.sides[1]);
        require_alike(old, new)?;
        let (keys, values) = (
            vec![site.key(old, &self.keys)?, site.key(new, &self.keys)?],
            site.key(old, &self.values)?,
        );
        let diff = Diff(site.key(new, &self.values)?.like(&values), values);
        Opened::new(old.with([Field::new(&self.flag, Kind::String)]), merging(site, keys, diff))
    }
}

impl Merge for Diff {
    fn advance(&mut self, streams: &mut [Stream], out: &mut Out<'_>) -> Result<()> {
        let [old, new] = streams else { unreachable!("it has two sides") };
        let (row, flag) = match order(old, new)? {
            Ordering::Less => (old.pop()?, "deleted"),
            Ordering::Greater => (new.pop()?, "new"),
            Ordering::Equal => {
                let (old, new) = (old.pop()?, new.pop()?);
                let flag =
                    if self.1.of(&old)? == self.0.of(&new)? { "identical" } else { "changed" };
                (new, flag)
            }
        };
        out.emit(row.into_iter().chain([flag.into()]))
    }
}

struct Lowest;

impl Step for SortedMerge {
    fn keeps_inputs_apart(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let mut fields = site.sides.first().cloned().unwrap_or_default();
        site.sides.iter().try_for_each(|side| require_alike(&fields, side))?;
        for it in &self.fields {
            let index = fields.index(&it.name)?;
            fields.0[index].descending = !it.ascending;
        }
        let key = site.key(&fields, self.fields.iter().map(|it| &it.name))?;
        Opened::new(fields, merging(site, vec![key; site.sides.len()], Lowest))
    }
}

impl Merge for Lowest {
    fn advance(&mut self, streams: &mut [Stream], out: &mut Out<'_>) -> Result<()> {
        let (mut lowest, others) = streams.split_first_mut().expect("one has a row");
        for other in others {
            if order(other, lowest)?.is_lt() {
                lowest = other;
            }
        }
        out.emit(lowest.pop()?)
    }
}
