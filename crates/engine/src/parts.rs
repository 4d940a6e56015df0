//! Runs several plans, one after another, as one run.

use std::sync::Arc;
use std::time::Instant;

use mig_core::{Ending, Plan, Result, Tally};

use crate::{Engine, Event, Report};

impl Engine {
    /// Runs the plans that `next` gives, until it has none or one ends early. The observer sees one
    /// run called `name`, which each plan must be called too.
    ///
    /// `next` is given the rows so far, all of which are committed, however many destinations
    /// wrote them side by side. So that is the moment for a checkpoint.
    ///
    /// ```
    /// use mig_core::{Ending, Plan};
    ///
    /// let mut plans = vec![Plan::new("both"), Plan::new("both")];
    /// let report = mig_engine::Engine::default().run_parts("both", |_| Ok(plans.pop()));
    /// assert_eq!((report.ending, plans.len()), (Ending::Complete, 0));
    /// ```
    pub fn run_parts(
        &self,
        name: &str,
        mut next: impl FnMut(Tally) -> Result<Option<Plan>>,
    ) -> Report {
        let (started, mut tally) = (Instant::now(), Tally::default());
        self.emit(Event::Started { plan: name });
        let (ending, error) = loop {
            let run = |plan| self.counting_from(tally).run(plan);
            match next(tally).and_then(|plan| plan.map(run).transpose()) {
                Ok(Some(part)) => {
                    tally += part.tally;
                    if part.ending != Ending::Complete {
                        break (part.ending, part.error);
                    }
                }
                Ok(None) => break (Ending::Complete, None),
                Err(error) => break (Ending::Failed, Some(error)),
            }
        };
        let report = Report { plan: name.into(), tally, ending, error, elapsed: started.elapsed() };
        self.emit(Event::Finished(&report));
        report
    }

    fn counting_from(&self, before: Tally) -> Self {
        let observer = self.observer.clone();
        let relay = move |event: Event<'_>| match event {
            Event::Started { .. } | Event::Finished(_) => {}
            Event::Progress { plan, mut tally, share } => {
                tally += before;
                observer(Event::Progress { plan, tally, share });
            }
            other => observer(other),
        };
        Self { observer: Arc::new(relay), ..self.clone() }
    }
}
