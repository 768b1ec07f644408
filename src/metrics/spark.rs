//! Spark's own figures for each driver and executor. They are fetched for a scrape, and not kept.

use prometheus::{CounterVec, GaugeVec, Opts, Registry, proto::MetricFamily};
use serde_json::Value;

use crate::api::ServiceId;

/// A name, its help, where the figure is in an entry of Spark's list of executors, and what that must be divided by.
/// A name that ends in `_total` is a counter's.
const FIGURES: [(&str, &str, &str, f64); 11] = [
    ("heap_peak_bytes", "The most heap that the JVM has used.", "/peakMemoryMetrics/JVMHeapMemory", 1.0),
    ("storage_bytes", "Memory that holds cached and broadcast data.", "/memoryUsed", 1.0),
    ("storage_limit_bytes", "The most that can.", "/maxMemory", 1.0),
    ("active_tasks", "Tasks that are running.", "/activeTasks", 1.0),
    ("gc_seconds_total", "Time in garbage collection.", "/totalGCTime", 1000.0),
    ("task_seconds_total", "Time in tasks. For a driver, the time that it has run.", "/totalDuration", 1000.0),
    ("completed_tasks_total", "Tasks that have succeeded.", "/completedTasks", 1.0),
    ("failed_tasks_total", "Tasks that have failed.", "/failedTasks", 1.0),
    ("input_bytes_total", "Bytes read from sources.", "/totalInputBytes", 1.0),
    ("shuffle_read_bytes_total", "Bytes read from shuffles.", "/totalShuffleRead", 1.0),
    ("shuffle_write_bytes_total", "Bytes written to shuffles.", "/totalShuffleWrite", 1.0),
];

/// Each cluster's executors as its driver lists them, the driver among them.
pub fn families(clusters: &[(ServiceId, Vec<Value>)]) -> prometheus::Result<Vec<MetricFamily>> {
    let (registry, labels) = (Registry::new(), ["service_id", "executor"]);
    for (name, help, place, divisor) in FIGURES {
        let opts = Opts::new(format!("rekindle_spark_{name}"), help);
        let (counter, gauge) = (CounterVec::new(opts.clone(), &labels)?, GaugeVec::new(opts, &labels)?);
        for (id, executor) in clusters.iter().flat_map(|(id, all)| all.iter().map(move |it| (id.to_string(), it))) {
            let Some(value) = executor.pointer(place).and_then(Value::as_u64) else { continue };
            let (own, value) = ([&id, executor["id"].as_str().unwrap_or_default()], value as f64 / divisor);
            match name.ends_with("_total") {
                true => counter.with_label_values(&own).inc_by(value),
                false => gauge.with_label_values(&own).set(value),
            }
        }
        registry.register(if name.ends_with("_total") { Box::new(counter) } else { Box::new(gauge) })?;
    }
    Ok(registry.gather())
}
