//! Decides what a cluster should be, and the next step there. It is pure, and the time is an argument.

use std::time::Duration;

use crate::{
    activity::gate::Calls,
    api::{
        cluster::{Cause, ClusterSpec, ClusterStatus, State, Target},
        request::Verb,
        time::Time,
        window::Calendar,
    },
};

/// One action of a client is several calls in a row, so a driver is stopped only after this long without one.
pub const QUIET: Duration = Duration::from_secs(2);
/// How long a driver may fail to answer before it is given up. It may only be collecting garbage.
pub const UNREACHABLE_LIMIT: Duration = Duration::from_secs(300);

pub struct Seen<'a> {
    pub spec: &'a ClusterSpec,
    pub request: Option<&'a str>,
    /// A request from the console, which leaves no mark on the object.
    pub asked: Option<Verb>,
    pub calendar: &'a Calendar,
    /// The digest of the runtime; `None` if the spec is invalid.
    pub runtime: Option<&'a str>,
    pub driver: Option<DriverSeen>,
    /// When a driver may be started, if not now: the last one is still stopping, or has only just failed.
    pub not_before: Option<Time>,
    pub calls: Calls,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DriverSeen {
    pub name: String,
    pub runtime: Option<String>,
    pub state: DriverState,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DriverState {
    /// It is `stuck` if something that is unlikely to pass holds it up.
    Starting {
        stuck: bool,
    },
    Up,
    Unreachable {
        since: Time,
    },
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Change nothing, and look again at this time if nothing happens before.
    Keep(Option<Time>),
    Start,
    /// Stop the driver, unless Spark reports work or a call comes first.
    StopIfQuiet(Cause),
    Stop(Cause),
}

/// Handles a new state or request, and any other reason to wake or to give up, and returns where the cluster is headed.
pub fn aim(status: &mut ClusterStatus, seen: &Seen<'_>, now: Time) -> Target {
    let to = |state, cause| Target { state, cause, since: now, replace: None };
    let spec = seen.spec;
    let mut target = match status.target.take() {
        None => to(spec.state, Cause::Created),
        Some(target) if status.observed_state == Some(spec.state) => target,
        Some(_) => to(spec.state, Cause::Spec),
    };
    let request = seen.request.filter(|request| status.last_handled_request.as_deref() != Some(request));
    let verb = request.and_then(Verb::of);
    status.observed_state = Some(spec.state);
    if let Some(request) = request.filter(|_| verb.is_some()) {
        status.last_handled_request = Some(crate::api::clip(request, 253));
    }

    if spec.why_it_cannot_wake().is_some() {
        if target.state != spec.state || !matches!(target.cause, Cause::Spec | Cause::Created) {
            target = to(spec.state, Cause::Spec);
        }
        return status.target.insert(target).clone();
    }
    match (verb.or(seen.asked), target.state) {
        (Some(Verb::Restart), _) => {
            target = Target {
                replace: seen.driver.as_ref().map(|driver| driver.name.clone()),
                ..to(State::Running, Cause::Request)
            };
        }
        (Some(Verb::Start), State::Hibernated) => target = to(State::Running, Cause::Request),
        (Some(Verb::Stop), State::Running) => target = to(State::Hibernated, Cause::Request),
        _ => {}
    }
    if target.state == State::Hibernated {
        // Whoever stopped the cluster inside a window meant it, so only a later window starts it.
        let stopped = matches!(target.cause, Cause::Request | Cause::Spec).then_some(target.since);
        if seen.calls.held > 0 {
            target = to(State::Running, Cause::Query);
        } else if seen.calendar.open_since(now).is_some_and(|opened| Some(opened) > stopped) {
            target = to(State::Running, Cause::KeepRunning);
        }
    } else if seen.calls.sleep_asked && target.since < now && is_broken(seen, &target, now) {
        target = to(State::Hibernated, Cause::Idle);
    }
    status.target.insert(target).clone()
}

/// Whether there is no driver that could have work, and none on its way.
fn is_broken(seen: &Seen<'_>, target: &Target, now: Time) -> bool {
    match seen.driver.as_ref().map(|driver| driver.state) {
        None | Some(DriverState::Dead) => true,
        Some(DriverState::Starting { stuck }) => stuck || target.since + seen.spec.wake_timeout.0 <= now,
        Some(DriverState::Up | DriverState::Unreachable { .. }) => false,
    }
}

/// Why the driver should be replaced, if it should.
pub fn replacement(target: &Target, seen: &Seen<'_>) -> Option<Cause> {
    let (driver, runtime) = seen.driver.as_ref().zip(seen.runtime).filter(|_| target.state == State::Running)?;
    if driver.runtime.as_deref() != Some(runtime) {
        return Some(Cause::RuntimeChanged);
    }
    (target.replace.as_ref() == Some(&driver.name)).then_some(Cause::Request)
}

pub fn step(target: &Target, seen: &Seen<'_>, now: Time) -> Step {
    let when_due = |due: Option<Time>, step| due.filter(|due| now < *due).map_or(step, |due| Step::Keep(Some(due)));
    let Some(driver) = &seen.driver else {
        let wanted = target.state == State::Running && seen.runtime.is_some();
        return if wanted { when_due(seen.not_before, Step::Start) } else { Step::Keep(None) };
    };
    let once_quiet = |cause| when_due(Some(seen.calls.idle_since(now) + QUIET), Step::StopIfQuiet(cause));
    // A stop request waits for running work. The spec waits only so long.
    let drained = (target.state == State::Hibernated && target.cause == Cause::Spec)
        .then(|| target.since + seen.spec.drain_timeout.0);
    let replace = replacement(target, seen);
    let step = match (target.state, driver.state) {
        (State::Terminated, _) | (State::Hibernated, DriverState::Starting { .. } | DriverState::Dead) => {
            Step::Stop(target.cause)
        }
        _ if drained.is_some_and(|deadline| deadline <= now) => Step::Stop(target.cause),
        (_, DriverState::Unreachable { since }) => {
            when_due(Some(since + UNREACHABLE_LIMIT), Step::Stop(Cause::DriverLost))
        }
        (State::Hibernated, DriverState::Up) => once_quiet(target.cause),
        (State::Running, DriverState::Up) if seen.calls.sleep_asked => Step::StopIfQuiet(Cause::Idle),
        (State::Running, DriverState::Up) => replace.map_or(Step::Keep(None), once_quiet),
        // A dead pod stays until its successor is due, so that its log can be read.
        (State::Running, DriverState::Dead) => {
            replace.map_or_else(|| when_due(seen.not_before, Step::Stop(Cause::DriverLost)), Step::Stop)
        }
        (State::Running, DriverState::Starting { .. }) => {
            let overdue = Some(target.since + seen.spec.wake_timeout.0).filter(|overdue| now < *overdue);
            replace.map_or(Step::Keep(overdue), Step::Stop)
        }
    };
    match step {
        Step::Keep(when) => Step::Keep(when.into_iter().chain(drained).min()),
        step => step,
    }
}

/// Where the cluster is headed once its driver has been stopped for this cause.
pub fn after_stop(target: &Target, cause: Cause, was_up: bool, now: Time) -> Target {
    match (target.state, cause) {
        (State::Running, Cause::Idle) => Target { state: State::Hibernated, cause, since: now, replace: None },
        (State::Running, _) if was_up => Target { state: State::Running, cause, since: now, replace: None },
        _ => Target { replace: None, ..target.clone() },
    }
}
