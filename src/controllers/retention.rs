//! Removes finished records by age and by count, under a ceiling for the installation.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{
    activity::Clusters,
    api::{
        ServiceId,
        cluster::Records,
        execution::SparkExecution,
        time::{self, Time},
    },
    k8s::Kube,
    metrics::OPERATOR,
    records::{Index, Recorder},
};

const SWEEP_EVERY: Duration = Duration::from_secs(5);

/// The end time and the name of each finished record, by cluster.
type Finished = HashMap<ServiceId, Vec<(Time, String)>>;

pub(super) async fn run(
    kube: Kube,
    clusters: Arc<Clusters>,
    recorder: Arc<Recorder>,
    executions: Arc<Index>,
    ceiling: usize,
) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let mut finished = Finished::new();
        for (namespace, summaries) in &*executions.read() {
            for (name, summary) in summaries.iter().filter(|(_, summary)| summary.observed) {
                let records = finished.entry(ServiceId::new(&*summary.cluster, namespace)).or_default();
                records.extend(summary.ended.map(|ended| (ended, name.clone())));
            }
        }
        let policy =
            |id: &ServiceId| clusters.get(id).map(|cluster| cluster.definition().spec.records).unwrap_or_default();
        for (namespace, name) in expired(finished, policy, ceiling, time::now()) {
            recorder.spend(1).await;
            if let Err(error) = kube.delete::<SparkExecution>(&namespace, &name, None).await {
                OPERATOR.reconcile_errors.with_label_values(&["retention"]).inc();
                tracing::warn!(namespace, name, %error, "could not remove a record");
            }
        }
    }
}

/// The namespace and the name of each record to remove.
fn expired(
    mut finished: Finished,
    policy: impl Fn(&ServiceId) -> Records,
    ceiling: usize,
    now: Time,
) -> Vec<(String, String)> {
    let mut doomed = Vec::new();
    let mut keep = |id: &ServiceId, records: &mut Vec<(Time, String)>, count: usize| {
        doomed.extend(records.drain(count.min(records.len())..).rev().map(|(_, name)| (id.namespace.clone(), name)));
    };
    for (id, records) in &mut finished {
        let Records { max_age, max_count, .. } = policy(id);
        records.sort_unstable_by(|a, b| b.cmp(a));
        let young = records.partition_point(|(ended, _)| now < *ended + max_age.0);
        keep(id, records, young.min(max_count.max(0) as usize));
    }
    // Past the ceiling, the clusters with the most give way, so a noisy one does not cost a quiet one its history.
    let mut by_size: Vec<_> = finished.iter_mut().collect();
    by_size.sort_unstable_by_key(|(_, records)| records.len());
    let (mut room, clusters) = (ceiling, by_size.len());
    for (index, (id, records)) in by_size.into_iter().enumerate() {
        keep(id, records, room / (clusters - index));
        room -= records.len();
    }
    doomed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::time::Span;

    #[test]
    fn age_count_and_ceiling_each_remove_the_oldest() {
        let now = time::now();
        let records = |prefix: &str, count: u64| {
            (0..count).map(|age| (now - Span::days(age).0, format!("{prefix}{age}"))).collect()
        };
        let doomed = |max_age, max_count, ceiling| {
            let finished =
                [(ServiceId::new("noisy", "a"), records("n", 5)), (ServiceId::new("quiet", "a"), records("q", 2))];
            let policy = |_: &ServiceId| Records { max_age: Span::days(max_age), max_count, ..Records::default() };
            expired(finished.into(), policy, ceiling, now).into_iter().map(|(_, name)| name).collect::<Vec<_>>()
        };
        assert!(doomed(7, 5, 7).is_empty());
        assert_eq!(doomed(3, 5, 7), ["n4", "n3"]);
        assert_eq!(doomed(7, 4, 7), ["n4"]);
        assert_eq!(doomed(7, 5, 4), ["n4", "n3", "n2"]);
    }
}
