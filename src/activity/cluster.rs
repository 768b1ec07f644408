//! One cluster, as the gateway and the controllers share it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use kube::core::ObjectMeta;
use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{
    gate::{Blocker, Calls, Gate},
    limits::Allowance,
};
use crate::{
    api::{
        Invalid, Kind, Owner,
        cluster::{ClusterSpec, ClusterStatus, State},
        condition::Reason,
        request::Verb,
        time,
        window::Calendar,
    },
    connect::{Error, ErrorClass},
    driver::Driver,
    metrics::ClusterMetrics,
    spark::{Launch, Profile},
};

/// How long a call waits on a fault that is unlikely to pass.
const PATIENCE: Duration = Duration::from_secs(15);

/// A cluster's spec, checked.
#[derive(Clone)]
pub struct Definition {
    pub generation: i64,
    pub request: Option<String>,
    /// Whatever could not be read has its default here.
    pub spec: ClusterSpec,
    /// Whether its idle timeout is the installation's longest, in place of its own.
    pub is_capped: bool,
    pub calendar: Calendar,
    /// How to start its driver, or else what is wrong anywhere in the spec.
    pub launch: Result<Arc<Launch>, Invalid>,
}

pub struct Cluster {
    pub owner: Owner,
    pub metrics: ClusterMetrics,
    /// Cancelled when the cluster is deleted.
    pub retired: CancellationToken,
    /// Wakes the cluster controller.
    pub reconcile: Notify,
    /// Wakes the idle reconciler.
    pub rearm: Notify,
    /// Whether the controller wants to hear of the next call, to mark the driver busy.
    pub announce_calls: AtomicBool,
    /// What keeps the driver from having any executor.
    pub executor_blocker: Mutex<Option<Blocker>>,
    /// A request from the console that the controller has not seen yet.
    pub asked: Mutex<Option<Verb>>,
    definition: RwLock<Arc<Definition>>,
    /// As it is stored.
    status: RwLock<Arc<ClusterStatus>>,
    gate: Mutex<Gate<Arc<Driver>>>,
    /// What keeps the route closed. It is sent on each change to the route too, and held calls then look again.
    news: watch::Sender<News>,
}

#[derive(Default)]
struct News {
    /// Whether the controller has looked at the cluster since the operator started.
    known: bool,
    blocker: Option<Blocker>,
}

impl std::ops::Deref for Cluster {
    type Target = Owner;

    fn deref(&self) -> &Owner {
        &self.owner
    }
}

/// Keeps a cluster awake for as long as it lives.
pub struct Busy {
    cluster: Arc<Cluster>,
    pub driver: Arc<Driver>,
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.cluster.gate(|gate| gate.leave(time::now()));
    }
}

struct Held<'a>(&'a Cluster);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.gate(|gate| gate.unhold(time::now()));
    }
}

impl Cluster {
    pub fn new(meta: &ObjectMeta, definition: Definition, status: ClusterStatus) -> Arc<Self> {
        // Whatever an awake cluster did before this operator started counts as recent.
        let asleep = status.driver.is_none() && status.target.as_ref().is_some_and(|it| it.state != State::Running);
        let last_activity = status.last_activity_time.filter(|_| asleep).unwrap_or_else(time::now);
        let owner = Owner::new(Kind::SparkCluster, meta);
        Arc::new(Self {
            metrics: ClusterMetrics::new(&owner.id),
            owner,
            retired: CancellationToken::new(),
            reconcile: Notify::new(),
            rearm: Notify::new(),
            announce_calls: AtomicBool::new(false),
            executor_blocker: Mutex::default(),
            asked: Mutex::default(),
            status: RwLock::new(Arc::new(status)),
            definition: RwLock::new(Arc::new(definition)),
            gate: Mutex::new(Gate::new(last_activity)),
            news: watch::Sender::default(),
        })
    }

    pub fn definition(&self) -> Arc<Definition> {
        self.definition.read().clone()
    }

    pub fn status(&self) -> Arc<ClusterStatus> {
        self.status.read().clone()
    }

    pub fn note_stored(&self, status: ClusterStatus) {
        *self.status.write() = Arc::new(status);
    }

    /// That of its driver, or else of its next.
    pub fn profile(&self) -> Profile {
        let next = || self.definition().launch.as_ref().map(|launch| launch.profile()).unwrap_or_default();
        self.route().map_or_else(next, |driver| driver.profile.clone())
    }

    pub fn redefine(&self, definition: Definition) {
        *self.definition.write() = Arc::new(definition);
        // The old spec's faults and deadline are not the new one's.
        self.news.send_modify(|news| news.blocker = None);
        self.gate(Gate::withdraw_ask);
        self.rearm.notify_one();
        self.reconcile.notify_one();
    }

    pub(super) fn retire(&self) {
        self.retired.cancel();
        self.metrics.retire();
    }

    /// Acts on the gate, under its lock.
    pub fn gate<T>(&self, act: impl FnOnce(&mut Gate<Arc<Driver>>) -> T) -> T {
        let mut gate = self.gate.lock();
        let asked = gate.calls().sleep_asked;
        let result = act(&mut gate);
        if asked && !gate.calls().sleep_asked {
            self.rearm.notify_one();
        }
        result
    }

    pub fn calls(&self) -> Calls {
        self.gate.lock().calls()
    }

    /// Its driver as of now, which may not be known yet just after the operator starts.
    pub fn route(&self) -> Option<Arc<Driver>> {
        self.gate.lock().route()
    }

    /// Opens or closes the route, and tells held calls what they wait for.
    pub fn publish(&self, route: Option<Arc<Driver>>, blocker: Option<Blocker>) {
        self.gate(|gate| gate.set_route(route));
        self.news.send_replace(News { known: true, blocker });
    }

    /// The driver, if it is up, without waking the cluster or keeping it awake.
    pub async fn peek(&self) -> Option<Arc<Driver>> {
        // Just after the operator starts, a closed route does not yet mean that there is no driver.
        let mut news = self.news.subscribe();
        self.retired.run_until_cancelled(async { news.wait_for(|news| news.known).await.is_ok() }).await;
        self.route()
    }

    /// What keeps its route closed.
    pub fn blocker(&self) -> Option<Blocker> {
        self.news.borrow().blocker.clone()
    }

    /// Whether it has a driver that does not answer, but may yet.
    pub fn is_out_of_reach(&self) -> bool {
        self.blocker().is_some_and(|it| it.finding.reason == Reason::DriverUnreachable)
    }

    /// Counts a call as work, if the driver is up.
    pub fn enter(self: &Arc<Self>) -> Option<Busy> {
        let driver = self.gate(|gate| gate.enter(time::now()))?;
        if self.announce_calls.swap(false, Ordering::Relaxed) {
            self.reconcile.notify_one();
        }
        Some(Busy { cluster: self.clone(), driver })
    }

    /// The error for a call that the spec turns away. A cluster that is draining for good lets clients finish what
    /// they began, but takes no `new_work`.
    pub fn why_stopped(&self, new_work: bool) -> Option<Error> {
        let definition = self.definition();
        let may_be_up = !self.news.borrow().known || self.route().is_some();
        let draining = !new_work && definition.spec.state == State::Hibernated && may_be_up;
        let why = definition.spec.why_it_cannot_wake().filter(|_| !draining)?;
        Some(self.error(ErrorClass::ClusterStopped, format!("{why}.")))
    }

    /// Gets a call to the driver, holding it while the cluster wakes. Also returns whether it was held.
    pub async fn acquire(self: &Arc<Self>, new_work: bool, holds: &Arc<Allowance>) -> Result<(Busy, bool), Error> {
        let arrived = Instant::now();
        let mut news = self.news.subscribe();
        let mut held = None;
        let mut lasting_since = None;
        loop {
            let (known, blocker) = {
                let news = news.borrow_and_update();
                (news.known, news.blocker.clone())
            };
            let definition = self.definition();
            if let Some(error) = self.why_stopped(new_work) {
                return Err(error);
            }
            if let Some(busy) = self.enter() {
                return Ok((busy, held.is_some()));
            }
            if let Some(invalid) = definition.launch.as_ref().err().filter(|_| known) {
                return Err(self.error(ErrorClass::ClusterUnavailable, format!("cannot start. {invalid}.")));
            }
            if held.is_none() {
                let permit = holds.take(&self.id, 1)?;
                self.gate(|gate| gate.hold(time::now()));
                held = Some((Held(self), permit));
                self.reconcile.notify_one();
            }

            let timeout = definition.spec.wake_timeout;
            lasting_since =
                blocker.as_ref().filter(|it| it.lasting).map(|_| lasting_since.unwrap_or_else(Instant::now));
            let deadline =
                lasting_since.map(|since| since + PATIENCE).into_iter().fold(arrived + timeout.0, Instant::min);
            tokio::select! {
                _ = news.changed() => {}
                () = self.retired.cancelled() => return Err(self.error(ErrorClass::ClusterNotFound, "was deleted.".into())),
                () = tokio::time::sleep_until(deadline) => {
                    let problem = match blocker {
                        Some(Blocker { finding, lasting: true }) => format!("cannot start. {finding}"),
                        Some(Blocker { finding, .. }) => format!("did not start within its wakeTimeout of {timeout}. {finding}"),
                        None => format!("did not start within its wakeTimeout of {timeout}."),
                    };
                    return Err(self.error(ErrorClass::ClusterUnavailable, problem));
                }
            }
        }
    }

    /// The error for a query that has waited this long with no executor to run on, if that is too long.
    pub fn starvation(&self, waited: Duration) -> Option<Error> {
        let blocker = self.executor_blocker.lock().clone()?;
        let limit = self.definition().spec.wake_timeout.0.min(if blocker.lasting { PATIENCE } else { Duration::MAX });
        (waited >= limit).then(|| self.error(ErrorClass::NoExecutors, format!("has no executor. {}", blocker.finding)))
    }

    fn error(&self, class: ErrorClass, problem: String) -> Error {
        Error::new(class, format!("Cluster {} {problem}", self.id))
    }
}
