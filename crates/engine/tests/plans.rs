//! The engine against an in-memory destination that misbehaves on request.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use mig_core::*;
use mig_engine::Engine;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The numbers below `count`, and then perhaps an error.
#[derive(Clone)]
struct Numbers {
    count: i64,
    broken: bool,
}

fn numbers(count: i64) -> Arc<Numbers> {
    Arc::new(Numbers { count, broken: false })
}

impl Source for Numbers {
    fn key(&self) -> Vec<Column> {
        Vec::new()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.clone()))
    }
}

impl Reader for Numbers {
    fn schema(&self) -> Arc<Schema> {
        Schema::untyped(["n"]).into()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        (0..self.count).try_for_each(|n| out.row(n as u64 + 1, [n.into()]))?;
        if self.broken { Err(Error::fatal("cut short")) } else { Ok(()) }
    }
}

#[derive(Clone, Default)]
struct Memory {
    refused_by_write: BTreeSet<i64>,
    refused_by_commit: BTreeSet<i64>,
    deadlocks: u32,
    appetite: usize,
    pending: Vec<i64>,
    stored: Arc<Mutex<Vec<i64>>>,
    ending: Arc<Mutex<Option<Ending>>>,
}

impl Memory {
    fn stored(&self) -> Vec<i64> {
        self.stored.lock().unwrap().clone()
    }
}

impl Destination for Memory {
    fn open(self: Box<Self>, _: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        Ok(self)
    }
}

impl Writer for Memory {
    fn appetite(&self) -> usize {
        self.appetite
    }

    fn begin(&mut self) -> Result<()> {
        assert!(self.pending.is_empty());
        Ok(())
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        let numbers: Vec<_> = rows.iter().map(|row| row.values[0].as_int().unwrap()).collect();
        if numbers.iter().any(|n| self.refused_by_write.contains(n)) {
            return Err(Error::row("refused"));
        }
        self.pending.extend(numbers);
        Ok(Tally { created: rows.len() as u64, ..Tally::default() }.into())
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        Ok(Failure::new(row, None, cause).into())
    }

    fn commit(&mut self) -> Result<()> {
        if self.deadlocks > 0 {
            self.deadlocks -= 1;
            return Err(Error::transient("deadlock"));
        }
        if self.pending.iter().any(|n| self.refused_by_commit.contains(n)) {
            return Err(Error::row("refused late"));
        }
        self.stored.lock().unwrap().append(&mut self.pending);
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.pending.clear();
        Ok(())
    }

    fn finish(self: Box<Self>, ending: Ending) -> Result<()> {
        *self.ending.lock().unwrap() = Some(ending);
        Ok(())
    }
}

fn run(source: Arc<Numbers>, to: &Memory, bad_rows: BadRows, commit: Commit) -> mig_engine::Report {
    let mut plan = Plan::new("test");
    let source = plan.source(source);
    plan.destination_with(source, Box::new(to.clone()), bad_rows, commit);
    Engine::default().run(plan).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..Default::default() })]

    #[test]
    fn bad_rows_fail_alone_and_can_be_routed(
        refused_by_write in prop::collection::btree_set(0..2000_i64, 0..300),
        refused_by_commit in prop::collection::btree_set(0..2000_i64, 0..3),
        appetite in prop_oneof![Just(0), 0..100_000_usize],
    ) {
        let bad = &refused_by_write | &refused_by_commit;
        let main = Memory { refused_by_write, refused_by_commit, appetite, ..Memory::default() };
        let rejects = Memory::default();
        let mut plan = Plan::new("test");
        let source = plan.source(numbers(2000));
        let destination = plan.destination(source, main.clone());
        plan.destination(destination, rejects.clone());
        let report = Engine::default().run(plan).unwrap();
        prop_assert_eq!(report.tally.failed, bad.len() as u64);
        prop_assert_eq!(main.stored(), Vec::from_iter((0..2000).filter(|n| !bad.contains(n))));
        prop_assert_eq!(rejects.stored(), Vec::from_iter(bad));
    }
}

#[test]
fn a_deadlock_is_retried_and_rejects_no_row() {
    let to = Memory { deadlocks: 2, ..Memory::default() };
    let report = run(numbers(1000), &to, BadRows::Reject, Commit::EachBatch);
    assert!(report.is_clean());
    assert_eq!((report.tally.created, to.stored()), (1000, Vec::from_iter(0..1000)));
}

#[test]
fn a_broken_source_never_ends_as_complete() {
    for (commit, kept) in [(Commit::EachBatch, 1000), (Commit::AtEnd, 0)] {
        let to = Memory::default();
        let source = Arc::new(Numbers { count: 1000, broken: true });
        let report = run(source, &to, BadRows::Reject, commit);
        assert_eq!(report.error.unwrap().message(), "cut short");
        assert_eq!(*to.ending.lock().unwrap(), Some(Ending::Failed));
        assert_eq!((report.tally.created, to.stored().len()), (kept, kept as usize));
    }
}

#[test]
fn abort_ends_the_run_at_the_first_bad_row() {
    let to = Memory { refused_by_write: [3].into(), ..Memory::default() };
    let report = run(numbers(100_000), &to, BadRows::Abort, Commit::EachBatch);
    assert_eq!(report.error.unwrap().message(), "row 4 of the source: refused");
    assert!(to.stored().is_empty());
}

/// Passes on its second input at once, and its first only when the second has ended.
#[derive(Default)]
struct SecondFirst(Vec<Batch>);

impl Step for SecondFirst {
    fn open(self: Box<Self>, _: &[Arc<Schema>]) -> Result<Box<dyn Transform>> {
        Ok(self)
    }
}

impl Transform for SecondFirst {
    fn outputs(&self) -> Vec<Arc<Schema>> {
        vec![Schema::untyped(["n"]).into()]
    }

    fn push(&mut self, input: usize, batch: Batch, out: &mut dyn Outputs) -> Result<()> {
        if input == 1 {
            return out.send(0, batch);
        }
        self.0.push(batch);
        Ok(())
    }

    fn end(&mut self, _: usize, out: &mut dyn Outputs) -> Result<()> {
        self.0.drain(..).try_for_each(|batch| out.send(0, batch))
    }
}

#[test]
fn a_diamond_does_not_deadlock() {
    let to = Memory::default();
    let mut plan = Plan::new("test");
    let source = plan.source(numbers(200_000));
    let joined = plan.step([source, source], SecondFirst::default());
    plan.destination(joined, to.clone());
    assert!(Engine::default().run(plan).unwrap().is_clean());
    assert_eq!(to.stored(), Vec::from_iter((0..200_000).chain(0..200_000)));
}

#[test]
fn a_job_leaves_out_what_comes_after_a_failure() {
    for (keep_going, expected) in [(false, vec![0]), (true, vec![0, 2])] {
        let ran = Mutex::new(Vec::new());
        let entry = |index| {
            let ran = &ran;
            move || {
                ran.lock().unwrap().push(index);
                index != 0
            }
        };
        let mut job = Job { keep_going, ..Job::sequential() };
        let first = job.add(vec![], entry(0));
        job.add(vec![first], entry(1));
        job.add(vec![], entry(2));
        assert!(!Engine::default().run_job(job));
        assert_eq!(ran.into_inner().unwrap(), expected);
    }
}
