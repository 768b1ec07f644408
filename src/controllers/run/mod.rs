//! Runs a declared execution: it waits its turn, makes its attempts, stores its outcome and tidies up.
//!
//! A run is one story with an end, so it is written as one. Status says how far it has got, and a new leader reads on
//! from there.

mod application;
mod maintenance;
pub mod preview;
pub mod queue;
mod room;
mod session;
mod sql;

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use kube::{ResourceExt, api::DynamicObject, api::Patch};
use parking_lot::Mutex;
use queue::{LaneId, Ticket};
use serde::Deserialize;
use serde_json::json;
pub use session::session_id;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Context;
use crate::{
    activity::Cluster,
    api::{
        self, Invalid, Kind, Owner, ServiceId, clip,
        condition::{self, Finding, Reason},
        execution::{Attempt, ExecutionSpec, ExecutionStatus, Failure, Phase, SparkExecution, TEXT_LIMIT},
        labels,
        time::{self, Span, Time},
    },
    connect::{Error, ErrorClass, build::Call},
    driver::Driver,
    k8s,
    metrics::OPERATOR,
    records::Outcome,
    spark::mask::Masker,
};

/// How often a run that waits for something that nothing announces looks again.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A shorter wait for its turn is not worth a write.
const SILENT_WAIT: Duration = Duration::from_millis(500);
/// How often the progress of a run is written.
const PROGRESS_EVERY: Duration = Duration::from_secs(10);
const FIRST_BACKOFF: Duration = Duration::from_secs(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(3600);

/// What others can see of a run, and tell it.
pub struct Run {
    pub owner: Owner,
    /// Set off by `spec.cancel`, and by deletion.
    pub cancel: CancellationToken,
    pub retired: CancellationToken,
    pub generation: AtomicI64,
    pub job: Option<ServiceId>,
    pub pods_changed: Notify,
    /// An application's own.
    pub driver: Mutex<Option<Arc<Driver>>>,
    /// For its log.
    pub masker: Mutex<Masker>,
}

struct Runner {
    context: Arc<Context>,
    run: Arc<Run>,
    spec: ExecutionSpec,
    /// As it should be, and as it is stored.
    status: ExecutionStatus,
    written: ExecutionStatus,
    /// `None` once it has ended.
    ticket: Option<Ticket>,
    masker: Masker,
    /// The session of an attempt that has ended. It holds the outcome until status does.
    spent: Option<session::Session>,
}

/// Starts the task of an execution that is new to this leader. It takes its place in line now, in the watch's order.
pub fn start(context: &Arc<Context>, object: &DynamicObject) -> Arc<Run> {
    let retired = CancellationToken::new();
    let run = Arc::new(Run {
        owner: Owner::new(Kind::SparkExecution, &object.metadata),
        cancel: retired.child_token(),
        retired,
        generation: object.metadata.generation.unwrap_or_default().into(),
        job: object.labels().get(labels::JOB).map(|job| ServiceId::new(job, object.namespace().unwrap_or_default())),
        masker: Mutex::default(),
        pods_changed: Notify::new(),
        driver: Mutex::default(),
    });
    let (spec, fault) = super::definitions::read_spec::<ExecutionSpec>(&object.data["spec"]);
    let written = ExecutionStatus::deserialize(&object.data["status"]).unwrap_or_default();
    let mut status = written.clone();
    // The stored time of creation has no fraction of a second.
    let created = k8s::created(&object.metadata);
    let arrived = *status.submit_time.get_or_insert(time::now().clamp(created, created + Duration::from_secs(1)));
    let cluster = spec.cluster().map(String::from);
    let lane = LaneId { namespace: run.owner.id.namespace.clone(), cluster, applications: spec.application.is_some() };
    let mut ticket = (!status.has_ended()).then(|| context.queue.join(lane, arrived));
    if object.data["spec"]["cancel"] == true {
        run.cancel.cancel();
    }
    if status.attempt.as_ref().is_some_and(|attempt| attempt.driver_uid.is_some() || attempt.number > 1) {
        ticket.iter_mut().for_each(Ticket::start);
    }
    let label = spec.cluster().filter(|_| !object.labels().contains_key(labels::CLUSTER)).map(String::from);
    let runner = Runner {
        context: context.clone(),
        run: run.clone(),
        spec,
        status,
        written,
        ticket,
        masker: Masker::default(),
        spent: None,
    };
    let (context, own) = (context.clone(), run.clone());
    tokio::spawn(async move {
        context.synced.cancelled().await;
        let ServiceId { namespace, name } = &own.owner.id;
        let labelled = async {
            if let Some(cluster) = label {
                tokio::time::sleep(SILENT_WAIT).await;
                let patch = json!({"metadata": {"labels": {labels::CLUSTER: cluster}}});
                persist(&own, async || context.kube.merge::<SparkExecution>(namespace, name, patch.clone()).await)
                    .await;
            }
        };
        let (expiry, ()) = tokio::join!(Box::pin(runner.run(fault)), labelled);
        if let Some(expiry) = expiry {
            own.retired.run_until_cancelled(sleep_until(expiry)).await;
            persist(&own, async || context.kube.delete::<SparkExecution>(namespace, name, Some(&own.owner.uid)).await)
                .await;
        }
    });
    run
}

/// Makes an API call until it works, or the execution is deleted.
async fn persist<T, F: Future<Output = kube::Result<T>>>(run: &Run, mut call: impl FnMut() -> F) -> Option<T> {
    for failures in 1.. {
        match run.retired.run_until_cancelled(call()).await.filter(|_| !run.retired.is_cancelled())? {
            Ok(done) => return Some(done),
            Err(error) => tracing::warn!(execution = %run.owner.id, %error, "a call will be tried again"),
        }
        OPERATOR.reconcile_errors.with_label_values(&["execution"]).inc();
        tokio::time::sleep(k8s::backoff(failures, Duration::from_secs(15))).await;
    }
    None
}

async fn sleep_until(when: Time) {
    tokio::time::sleep(time::between(time::now(), when)).await;
}

fn failure(class: ErrorClass, message: impl AsRef<str>) -> Failure {
    (&Error::new(class, message)).into()
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        failure(ErrorClass::InvalidSpec, format!("{invalid}."))
    }
}

impl Runner {
    /// Returns when the execution is due to be deleted.
    async fn run(mut self, fault: Option<Invalid>) -> Option<Time> {
        if !self.status.has_ended() {
            self.describe();
            let ended = match fault {
                Some(invalid) => Err(invalid.into()),
                None => self.attempts().await,
            };
            self.finish(ended).await;
        }
        self.remove_pods().await;
        self.ticket = None;
        self.status.end_time.zip(self.spec.ttl_after_finished).map(|(ended, ttl)| ended + ttl.0)
    }

    fn describe(&mut self) {
        let ExecutionSpec { sql, maintenance, application, .. } = &self.spec;
        let text = match (sql, maintenance, application) {
            (Some(sql), ..) => self.masker.mask(&sql.text),
            (_, Some(it), _) => format!("maintain {}", it.table.as_ref().or(it.namespace.as_ref()).map_or("", |it| it)),
            (.., Some(it)) => it
                .main_class
                .clone()
                .unwrap_or(it.file.split('?').next().unwrap_or_default().rsplit('/').take(1).collect()),
            _ => String::new(),
        };
        self.status.summarise(&text);
        self.status.phase.get_or_insert(Phase::Pending);
    }

    fn attempt(&mut self) -> &mut Attempt {
        self.status.attempt.get_or_insert_with(|| Attempt { number: 1, ..Attempt::default() })
    }

    async fn attempts(&mut self) -> Result<(), Failure> {
        loop {
            if let Some(due) = self.attempt().not_before.filter(|_| self.attempt().driver_uid.is_none()) {
                let message = format!("Attempt {} is due at {due}.", self.attempt().number);
                self.store(Some(Finding::new(Reason::Backoff, message))).await;
                self.remove_pods().await;
                self.unless_stopped(sleep_until(due)).await?;
            }
            self.await_turn().await?;
            let ended = match self.spec.application.clone() {
                Some(application) => self.run_application(&application).await,
                None => self.run_on_cluster().await,
            };
            let Err(failure) = ended else { return Ok(()) };
            let hopeless =
                [ErrorClass::Cancelled, ErrorClass::InvalidSpec, ErrorClass::StartTimeout, ErrorClass::EphemeralData];
            let number = self.attempt().number;
            let retries =
                self.spec.retries.filter(|retries| number <= retries.limit && !self.run.cancel.is_cancelled());
            let Some(retries) = retries.filter(|_| hopeless.iter().all(|class| class.name() != failure.class)) else {
                return Err(failure);
            };
            let first = retries.backoff.map_or(FIRST_BACKOFF, |Span(first)| first);
            let backoff = first.saturating_mul(1 << (number - 1).min(20)).min(LONGEST_BACKOFF.max(first));
            self.ticket.iter_mut().for_each(Ticket::start);
            *self.attempt() =
                Attempt { number: number + 1, not_before: Some(time::now() + backoff), ..Attempt::default() };
            (self.status.phase, self.status.error) = (Some(Phase::Pending), Some(self.masked(failure)));
        }
    }

    fn masked(&mut self, failure: Failure) -> Failure {
        Failure { message: clip(&self.masker.mask(&failure.message), TEXT_LIMIT), ..failure }
    }

    fn named_cluster(&self) -> Option<Arc<Cluster>> {
        self.context.clusters.get(&ServiceId::new(self.spec.cluster()?, &self.run.owner.id.namespace))
    }

    /// The cluster that it names. Git may apply that after it, so it waits.
    async fn await_cluster(&mut self) -> Result<Arc<Cluster>, Failure> {
        loop {
            if let Some(cluster) = self.named_cluster() {
                self.masker = Masker::of(&cluster.definition().launch);
                self.describe();
                return Ok(cluster);
            }
            let message =
                format!("There is no SparkCluster {} in this namespace.", self.spec.cluster().unwrap_or_default());
            if self.attempt().driver_uid.is_some() {
                return Err(failure(ErrorClass::OutcomeUnknown, message));
            }
            self.wait(Finding::new(Reason::ClusterNotFound, message)).await?;
        }
    }

    async fn await_turn(&mut self) -> Result<(), Failure> {
        let began = time::now();
        loop {
            let own = self.named_cluster().and_then(|cluster| cluster.definition().spec.max_concurrent_runs);
            let limit = own.map_or(self.context.defaults.max_concurrent_runs, |limit| limit.max(1) as usize);
            let Some(ticket) = self.ticket.as_ref().filter(|ticket| !ticket.is_next(limit)) else { return Ok(()) };
            let (nudge, is_long) = (ticket.nudge.clone(), began + SILENT_WAIT <= time::now());
            if is_long {
                let message = format!("It waits behind earlier runs, of which {limit} may run at once.");
                self.store(Some(Finding::new(Reason::Queued, message))).await;
            }
            let pause = if is_long { LOOK_EVERY } else { SILENT_WAIT };
            let _ = self.unless_stopped(tokio::time::timeout(pause, nudge.notified())).await?;
        }
    }

    /// Says what it waits for, and waits a while.
    async fn wait(&mut self, finding: Finding) -> Result<(), Failure> {
        self.store(Some(finding)).await;
        self.unless_stopped(tokio::time::sleep(LOOK_EVERY)).await
    }

    /// Resolves when the run must stop, as things stand now, with the reason.
    fn stopped(&self) -> impl Future<Output = Failure> + use<> {
        let (status, cancel) = (&self.status, self.run.cancel.clone());
        let waiting = condition::find(&status.conditions, "Ready").map_or("", |ready| &ready.message);
        let deadline = match status.attempt.as_ref().and_then(|attempt| attempt.start_time) {
            Some(started) => self.spec.run_timeout.map(|limit| {
                (
                    started + limit.0,
                    failure(ErrorClass::RunTimeout, format!("It was stopped at its runTimeout of {limit}.")),
                )
            }),
            None => self.spec.start_timeout.zip(status.submit_time).filter(|_| status.start_time.is_none()).map(
                |(limit, since)| {
                    let message = format!("It did not start within its startTimeout of {limit}. {waiting}");
                    (since + limit.0, failure(ErrorClass::StartTimeout, message))
                },
            ),
        };
        async move {
            let overdue = async {
                let Some((when, why)) = deadline else { return std::future::pending().await };
                sleep_until(when).await;
                why
            };
            tokio::select! {
                biased;
                () = cancel.cancelled() => failure(ErrorClass::Cancelled, "It was cancelled."),
                why = overdue => why,
            }
        }
    }

    fn unless_stopped<F: Future>(&self, work: F) -> impl Future<Output = Result<F::Output, Failure>> + use<F> {
        let stopped = self.stopped();
        async {
            tokio::select! {
                biased;
                why = stopped => Err(why),
                done = work => Ok(done),
            }
        }
    }

    /// The attempt has reached Spark.
    fn begin(&mut self) {
        let now = *self.attempt().start_time.get_or_insert_with(time::now);
        self.status.start(now);
    }

    /// Writes the status, however long that takes. `waiting` says what holds the run up.
    async fn store(&mut self, waiting: Option<Finding>) {
        self.status.set_conditions(waiting, self.run.generation.load(Ordering::Relaxed));
        if self.status != self.written {
            let (kube, target, status) = (&self.context.kube, self.run.owner.reference(), json!(self.status));
            persist(&self.run, || kube.patch_status::<SparkExecution>(&target, Patch::Apply(status.clone()))).await;
            self.written = self.status.clone();
        }
        if let Some(session) = self.spent.take() {
            tokio::spawn(async move { session.call(&Call::release_session()).await });
        }
    }

    async fn finish(&mut self, ended: Result<(), Failure>) {
        let (phase, error) =
            ended.map_or_else(|failure| self.masked(failure).into(), |()| Outcome::Succeeded).into_parts();
        self.status.end(phase, error, time::now());
        self.store(None).await;
        let ExecutionStatus { queue_seconds, run_seconds, error, .. } = &self.status;
        let origin = self.spec.origin.as_deref().unwrap_or("declared");
        OPERATOR.runs.with_label_values(&[&self.run.owner.id.namespace, &phase.to_string()]).inc();
        self.named_cluster()
            .inspect(|it| it.metrics.executed(phase, origin, queue_seconds.unwrap_or_default(), *run_seconds));
        if let Some(error) = error.as_ref().filter(|_| phase != Phase::Cancelled) {
            let finding = Finding::new(Reason::Failed, api::clip(&error.message, 900));
            self.context.kube.event(self.run.owner.reference(), true, &finding);
        }
    }

    /// Resolves when the pods of its attempts so far have gone, or are past their grace period.
    async fn remove_pods(&mut self) {
        *self.run.driver.lock() = None;
        loop {
            let groups = self.context.pods.owned_by(&self.run.owner);
            let drivers: Vec<_> = groups.iter().filter_map(|(id, group)| Some((id, group.driver.as_ref()?))).collect();
            let lingers = |deleted: Time| deleted + Duration::from_secs(10) < time::now();
            if self.run.retired.is_cancelled() || drivers.iter().all(|(_, pod)| pod.deleted.is_some_and(lingers)) {
                return;
            }
            for (id, pod) in drivers.into_iter().filter(|(_, pod)| pod.deleted.is_none()) {
                persist(&self.run, || self.context.delete_driver(id, pod)).await;
            }
            let _ = tokio::time::timeout(LOOK_EVERY, self.run.pods_changed.notified()).await;
        }
    }
}
