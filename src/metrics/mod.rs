//! The Prometheus registry. Each per-cluster series carries `service_id`.

mod cluster;
mod pool;
mod series;
mod spark;

use std::sync::LazyLock;

pub use cluster::ClusterMetrics;
pub use pool::PoolMetrics;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, TextEncoder, register_histogram_vec, register_int_counter_vec,
    register_int_gauge,
};
pub use series::Usage;

use crate::api::ServiceId;

/// The series that describe the operator itself.
pub struct Operator {
    pub reconcile_seconds: HistogramVec,
    pub reconcile_errors: IntCounterVec,
    pub watch_errors: IntCounterVec,
    pub leader: IntGauge,
    pub connections: IntGauge,
    pub calls: IntCounterVec,
    pub refusals: IntCounterVec,
    pub runs: IntCounterVec,
    pub queued_records: IntGauge,
}

pub static OPERATOR: LazyLock<Operator> = LazyLock::new(|| {
    let counter = |name, help, labels| register_int_counter_vec!(name, help, labels).expect("names are distinct");
    let gauge = |name, help| register_int_gauge!(name, help).expect("names are distinct");
    Operator {
        reconcile_seconds: register_histogram_vec!(
            "rekindle_reconcile_duration_seconds",
            "How long a reconcile took.",
            &["controller"],
            vec![0.001, 0.01, 0.05, 0.25, 1.0, 5.0]
        )
        .expect("names are distinct"),
        reconcile_errors: counter(
            "rekindle_reconcile_errors_total",
            "Reconciles that must be retried.",
            &["controller"],
        ),
        watch_errors: counter("rekindle_watch_errors_total", "Failures to list or watch a kind.", &["kind"]),
        leader: gauge("rekindle_leader", "1 on the replica that leads."),
        connections: gauge("rekindle_gateway_connections", "Open client connections."),
        calls: counter("rekindle_gateway_calls_total", "Calls that reached the gateway.", &["method"]),
        refusals: counter("rekindle_gateway_errors_total", "Calls that the gateway itself failed.", &["class"]),
        runs: counter("rekindle_runs_total", "Declared executions that have ended.", &["namespace", "outcome"]),
        queued_records: gauge("rekindle_records_queued", "Records that wait to be written."),
    }
});

/// Every series, with those of these clusters' executors, in Prometheus's text format.
pub fn render(executors: &[(ServiceId, Vec<serde_json::Value>)]) -> String {
    LazyLock::force(&OPERATOR);
    let mut families = prometheus::gather();
    families.extend(spark::families(executors).expect("names are valid and distinct"));
    TextEncoder::new().encode_to_string(&families).unwrap_or_default()
}
