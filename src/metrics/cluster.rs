//! The series of one cluster.

use std::{collections::HashSet, sync::LazyLock, time::Duration};

use parking_lot::Mutex;
use prometheus::{
    CounterVec, GaugeVec, HistogramVec, register_counter_vec, register_gauge_vec, register_histogram_vec,
};
use strum::VariantArray;

use super::{Usage, series::Series};
use crate::api::{
    ServiceId,
    cluster::{Cause, Phase, Steps},
    execution,
};

/// Clients choose their origin, so past this many per cluster the label says `other`.
const MAX_ORIGINS: usize = 16;

struct Families {
    phase: GaugeVec,
    idle: GaugeVec,
    executors: GaugeVec,
    held_calls: GaugeVec,
    active_calls: GaugeVec,
    wakes: CounterVec,
    wake_seconds: HistogramVec,
    step_seconds: CounterVec,
    hibernations: CounterVec,
    executions: CounterVec,
    queue_seconds: HistogramVec,
    run_seconds: HistogramVec,
    dropped_records: CounterVec,
    held: [CounterVec; 3],
}

static FAMILIES: LazyLock<Families> = LazyLock::new(|| {
    let labels = |more: &[&'static str]| [&["service_id"], more].concat();
    let gauge = |name, help, more| register_gauge_vec!(name, help, &labels(more)).expect("names are distinct");
    let counter = |name, help, more| register_counter_vec!(name, help, &labels(more)).expect("names are distinct");
    let histogram = |name, help, buckets: &[f64]| {
        register_histogram_vec!(name, help, &labels(&[]), buckets.to_vec()).expect("names are distinct")
    };
    let query_buckets = [0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 1800.0, 7200.0];
    Families {
        phase: gauge("rekindle_cluster_phase", "1 for the phase that the cluster is in, else 0.", &["phase"]),
        idle: gauge("rekindle_cluster_idle_seconds", "Time since the cluster last had work.", &[]),
        executors: gauge("rekindle_cluster_executors", "Running executor pods.", &[]),
        held_calls: gauge("rekindle_gateway_held_calls", "Calls that wait for the cluster to wake.", &[]),
        active_calls: gauge("rekindle_gateway_active_calls", "Calls that keep the cluster awake.", &[]),
        wakes: counter("rekindle_cluster_wakes_total", "Starts of the cluster.", &["cause", "outcome"]),
        wake_seconds: histogram(
            "rekindle_cluster_wake_duration_seconds",
            "Time from the decision to start to a driver that answers.",
            &[0.25, 1.0, 2.5, 5.0, 10.0, 20.0, 60.0, 180.0, 600.0],
        ),
        step_seconds: counter(
            "rekindle_cluster_wake_step_seconds_total",
            "Time that starts spent in each step.",
            &["step"],
        ),
        hibernations: counter(
            "rekindle_cluster_hibernations_total",
            "Times that the cluster went to sleep.",
            &["cause"],
        ),
        executions: counter("rekindle_executions_total", "Finished queries, recorded or not.", &["outcome", "origin"]),
        queue_seconds: histogram(
            "rekindle_execution_queue_seconds",
            "Time that a query waited for the cluster.",
            &query_buckets,
        ),
        run_seconds: histogram(
            "rekindle_execution_run_seconds",
            "Time that a query ran on the cluster.",
            &query_buckets,
        ),
        dropped_records: counter("rekindle_records_dropped_total", "Queries whose record could not be written.", &[]),
        held: [
            counter("rekindle_cluster_core_seconds_total", "CPU that the cluster's pods held.", &[]),
            counter("rekindle_cluster_memory_byte_seconds_total", "Memory that the cluster's pods held.", &[]),
            counter("rekindle_cluster_saved_core_seconds_total", "CPU that it would have held, had it not slept.", &[]),
        ],
    }
});

pub struct ClusterMetrics {
    series: Series,
    origins: Mutex<HashSet<String>>,
}

impl ClusterMetrics {
    pub fn new(id: &ServiceId) -> Self {
        let series = Series::new(id);
        series.with(&FAMILIES.dropped_records, &[], drop);
        Self { series, origins: Mutex::default() }
    }

    /// Removes every series of this cluster, for good.
    pub fn retire(&self) {
        self.series.retire();
    }

    pub fn set_state(&self, phase: Phase, executors: usize, usage: Usage) {
        for each in Phase::VARIANTS {
            self.series.with(&FAMILIES.phase, &[&each.to_string()], |gauge| gauge.set(f64::from(*each == phase)));
        }
        self.series.with(&FAMILIES.executors, &[], |gauge| gauge.set(executors as f64));
        self.series.meter(&FAMILIES.held, Some(usage));
    }

    /// Brings up to date the series that move by themselves. Called for each scrape.
    pub fn sample(&self, idle: Duration, held_calls: usize, active_calls: usize) {
        self.series.with(&FAMILIES.idle, &[], |gauge| gauge.set(idle.as_secs_f64()));
        self.series.with(&FAMILIES.held_calls, &[], |gauge| gauge.set(held_calls as f64));
        self.series.with(&FAMILIES.active_calls, &[], |gauge| gauge.set(active_calls as f64));
        self.series.meter(&FAMILIES.held, None);
    }

    /// Counts a start, which took this long or else failed.
    pub fn woke(&self, cause: Cause, took: Option<Duration>) {
        let outcome = if took.is_some() { "Succeeded" } else { "Failed" };
        self.series.with(&FAMILIES.wakes, &[&cause.to_string(), outcome], |counter| counter.inc());
        if let Some(took) = took {
            self.series.with(&FAMILIES.wake_seconds, &[], |histogram| histogram.observe(took.as_secs_f64()));
        }
    }

    pub fn stepped(&self, &Steps { schedule, pull, jvm, executors, replay }: &Steps) {
        let later = [("executors", executors), ("replay", replay)].map(|(step, took)| (step, took.unwrap_or_default()));
        for (step, seconds) in [("schedule", schedule), ("pull", pull), ("jvm", jvm)].into_iter().chain(later) {
            self.series.with(&FAMILIES.step_seconds, &[step], |counter| counter.inc_by(seconds));
        }
    }

    pub fn hibernated(&self, cause: Cause) {
        self.series.with(&FAMILIES.hibernations, &[&cause.to_string()], |counter| counter.inc());
    }

    pub fn executed(&self, outcome: execution::Phase, origin: &str, queued: f64, ran: Option<f64>) {
        let mut origins = self.origins.lock();
        let named = origins.contains(origin) || origins.len() < MAX_ORIGINS && origins.insert(origin.into());
        let origin = if named { origin } else { "other" };
        self.series.with(&FAMILIES.executions, &[&outcome.to_string(), origin], |counter| counter.inc());
        self.series.with(&FAMILIES.queue_seconds, &[], |histogram| histogram.observe(queued));
        if let Some(ran) = ran {
            self.series.with(&FAMILIES.run_seconds, &[], |histogram| histogram.observe(ran));
        }
    }

    pub fn dropped_record(&self) {
        self.series.with(&FAMILIES.dropped_records, &[], |counter| counter.inc());
    }
}
