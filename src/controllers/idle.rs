//! The idle reconciler. It keeps one timer per cluster, and only asks for sleep: the cluster controller decides.

use std::sync::Arc;

use crate::{
    activity::{Cluster, gate::Calls},
    api::{
        cluster::ClusterSpec,
        time::{self, Time},
        window::Calendar,
    },
    sessions::Sessions,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    AskForSleep,
    LookAgain(Time),
    /// Nothing is due until the spec changes, or a call undoes the request for sleep.
    Rest,
}

/// `deferred` is the time until which sessions hold off sleep.
pub fn judge(spec: &ClusterSpec, calendar: &Calendar, calls: Calls, deferred: Option<Time>, now: Time) -> Verdict {
    let Some(timeout) = spec.effective_idle_timeout().filter(|_| !calls.sleep_asked) else { return Verdict::Rest };
    // A session can let go at any time, so its deferral is looked at once per timeout.
    let deferred = deferred.map(|until| until.min(now + timeout.0));
    let deadline = spec.sleep_time(calendar, calls.idle_since(now), now).max(deferred).unwrap_or(now);
    if deadline <= now { Verdict::AskForSleep } else { Verdict::LookAgain(deadline) }
}

pub async fn run(cluster: Arc<Cluster>, sessions: Arc<Sessions>) {
    loop {
        let (definition, calls, now) = (cluster.definition(), cluster.calls(), time::now());
        let deferred = cluster.peek().await.and_then(|driver| sessions.deferral(&cluster, &driver));
        match judge(&definition.spec, &definition.calendar, calls, deferred.map(|(until, _)| until), now) {
            Verdict::AskForSleep => {
                cluster.gate(|gate| gate.ask_for_sleep(calls));
                cluster.reconcile.notify_one();
            }
            Verdict::LookAgain(when) => {
                drop(tokio::time::timeout(time::between(now, when), cluster.rearm.notified()).await)
            }
            Verdict::Rest => cluster.rearm.notified().await,
        }
    }
}
