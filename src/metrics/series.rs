//! The series of one cluster or pool, which go when it goes.

use std::time::Instant;

use parking_lot::Mutex;
use prometheus::{
    CounterVec,
    core::{MetricVec, MetricVecBuilder},
};

use crate::api::ServiceId;

/// What some pods request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub cores: f64,
    pub bytes: f64,
    /// What pods that are not there would request.
    pub saved_cores: f64,
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self { cores: sum.cores + one.cores, bytes: sum.bytes + one.bytes, ..sum })
    }
}

trait Family: Sync {
    fn forget(&self, labels: &[&str]);
}

impl<B: MetricVecBuilder> Family for MetricVec<B> {
    fn forget(&self, labels: &[&str]) {
        // The only error is that the series is gone already.
        let _ = self.remove_label_values(labels);
    }
}

/// The family of each series, and its labels after the first.
type Made = Vec<(&'static dyn Family, Box<[Box<str>]>)>;

pub struct Series {
    /// The first label of each.
    id: String,
    /// `None` once the object is deleted, so that a late call cannot bring a series back.
    made: Mutex<Option<Made>>,
    /// What its pods have requested since when.
    usage: Mutex<(Usage, Instant)>,
}

impl Series {
    pub fn new(id: &ServiceId) -> Self {
        Self { id: id.to_string(), made: Some(Vec::new()).into(), usage: (Usage::default(), Instant::now()).into() }
    }

    pub fn with<B: MetricVecBuilder>(&self, family: &'static MetricVec<B>, more: &[&str], update: impl FnOnce(B::M)) {
        let mut made = self.made.lock();
        let Some(made) = &mut *made else { return };
        update(family.with_label_values(&[&[self.id.as_str()], more].concat()));
        let is_same = |labels: &[Box<str>]| labels.iter().map(|label| &**label).eq(more.iter().copied());
        if !made.iter().any(|(known, labels)| std::ptr::addr_eq(*known, family) && is_same(labels)) {
            made.push((family, more.iter().map(|label| Box::from(*label)).collect()));
        }
    }

    /// Adds what has been held since the last call to these counters: of cores, of memory, and of saved cores if
    /// there is a third.
    pub fn meter(&self, counters: &'static [CounterVec], next: Option<Usage>) {
        let (usage, since) = {
            let usage = &mut *self.usage.lock();
            std::mem::replace(usage, (next.unwrap_or(usage.0), Instant::now()))
        };
        let seconds = since.elapsed().as_secs_f64();
        for (family, rate) in counters.iter().zip([usage.cores, usage.bytes, usage.saved_cores]) {
            self.with(family, &[], |counter| counter.inc_by(rate * seconds));
        }
    }

    /// Removes every series, for good.
    pub fn retire(&self) {
        for (family, more) in self.made.lock().take().into_iter().flatten() {
            family.forget(&Vec::from_iter([self.id.as_str()].into_iter().chain(more.iter().map(|label| &**label))));
        }
    }
}
