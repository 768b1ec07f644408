//! The plan, the gate and the idle reconciler together, against a model of a driver and its clients.

use std::time::Duration;

use proptest::prelude::*;

use super::plan::{self, DriverSeen, DriverState, Seen, Step};
use crate::{
    activity::gate::{Calls, Gate},
    api::{
        cluster::{Cause, ClusterSpec, ClusterStatus, State},
        request::Verb,
        time::{Span, Time, Timeout},
        window::{Calendar, Window},
    },
    controllers::idle::{self, Verdict},
};

#[derive(Clone, Copy, Debug)]
enum Event {
    Call,
    /// A call ends. It may leave work running in Spark, as a stream does.
    Return {
        detached: bool,
    },
    WorkEnds,
    Wait(u64),
    DriverAnswers,
    DriverCrashes,
    SetState(State, bool),
    ChangeRuntime,
    Request(Verb),
    IdleTimer,
    /// The controller plans, and asks Spark what it runs.
    Plan,
    /// It acts on that plan, by which time anything may have happened.
    Act,
    OperatorRestarts,
}

struct World {
    now: Time,
    spec: ClusterSpec,
    calendar: Calendar,
    request: Option<String>,
    runtime: u32,
    status: ClusterStatus,
    gate: Gate<()>,
    driver: Option<DriverSeen>,
    detached_work: bool,
    planned: Option<(Step, Calls, bool)>,
    starts: usize,
}

impl World {
    fn new(spec: ClusterSpec) -> Self {
        let now: Time = "2027-01-04T07:00:00Z".parse().unwrap();
        let calendar = Calendar::new("keepRunning", &spec.keep_running).unwrap();
        let (status, gate) = (ClusterStatus::default(), Gate::new(now));
        Self {
            now,
            spec,
            calendar,
            request: None,
            runtime: 0,
            status,
            gate,
            driver: None,
            detached_work: false,
            planned: None,
            starts: 0,
        }
    }

    fn is(&self, state: DriverState) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.state == state)
    }

    /// What held calls do on any news: go through, be refused, or wait on.
    fn stir(&mut self) {
        for _ in 0..self.gate.calls().held {
            if self.spec.why_it_cannot_wake().is_some() || self.gate.enter(self.now).is_some() {
                self.gate.unhold(self.now);
            }
        }
    }

    fn end_work(&mut self) {
        self.detached_work = false;
        (0..self.gate.calls().active).for_each(|_| self.gate.leave(self.now));
    }

    fn apply(&mut self, event: Event) {
        self.now += Duration::from_millis(1);
        match event {
            Event::Call => self.gate.hold(self.now),
            Event::Return { detached } if self.gate.calls().active > 0 => {
                self.gate.leave(self.now);
                self.detached_work |= detached && self.is(DriverState::Up);
            }
            Event::Return { .. } => {}
            Event::WorkEnds => self.detached_work = false,
            Event::Wait(seconds) => self.now += Duration::from_secs(seconds),
            Event::DriverAnswers | Event::DriverCrashes => {
                let state = if matches!(event, Event::DriverAnswers) { DriverState::Up } else { DriverState::Dead };
                self.driver
                    .iter_mut()
                    .filter(|driver| driver.state != DriverState::Dead)
                    .for_each(|driver| driver.state = state);
                if state == DriverState::Dead {
                    self.gate.set_route(None);
                    self.end_work();
                }
            }
            Event::SetState(state, wake_on_demand) => {
                (self.spec.state, self.spec.wake_on_demand) = (state, wake_on_demand)
            }
            Event::ChangeRuntime => self.runtime += 1,
            Event::Request(verb) => self.request = Some(verb.new_request()),
            Event::IdleTimer => {
                let calls = self.gate.calls();
                if idle::judge(&self.spec, &self.calendar, calls, None, self.now) == Verdict::AskForSleep {
                    self.gate.ask_for_sleep(calls);
                }
            }
            Event::Plan => self.plan(),
            Event::Act => self.act(),
            Event::OperatorRestarts => {
                self.detached_work |= self.gate.calls().active > 0;
                (self.gate, self.planned) = (Gate::new(self.now), None);
            }
        }
        self.stir();
    }

    fn plan(&mut self) {
        if self.is(DriverState::Up) && self.gate.route().is_none() {
            self.gate.set_route(Some(()));
            self.gate.touch(self.now);
        }
        let runtime = self.runtime.to_string();
        let (request, driver, calls) = (self.request.as_deref(), self.driver.clone(), self.gate.calls());
        let seen = Seen {
            spec: &self.spec,
            request,
            asked: None,
            calendar: &self.calendar,
            runtime: Some(&runtime),
            driver,
            not_before: None,
            calls,
        };
        let target = plan::aim(&mut self.status, &seen, self.now);
        if target.state == State::Running && target.since == self.now {
            self.gate.touch(self.now);
        }
        let seen = Seen { calls: self.gate.calls(), ..seen };
        self.planned = Some((plan::step(&target, &seen, self.now), seen.calls, !self.detached_work));
    }

    fn act(&mut self) {
        let Some(((step, seen, spark_was_quiet), target)) = self.planned.take().zip(self.status.target.clone()) else {
            return;
        };
        let cause = match step {
            Step::Keep(_) => return,
            Step::Start => {
                assert!(self.driver.is_none(), "a second driver");
                self.starts += 1;
                let state = DriverState::Starting { stuck: false };
                self.driver =
                    Some(DriverSeen { name: self.starts.to_string(), runtime: Some(self.runtime.to_string()), state });
                return;
            }
            Step::StopIfQuiet(_) if !spark_was_quiet => return self.gate.touch(self.now),
            Step::StopIfQuiet(_) if !self.gate.close_if_unused_since(seen) => return,
            Step::StopIfQuiet(cause) | Step::Stop(cause) => cause,
        };
        let drain_ran_out = target.cause == Cause::Spec && target.since + self.spec.drain_timeout.0 <= self.now;
        let forced = target.state == State::Terminated || target.state == State::Hibernated && drain_ran_out;
        assert!(forced || self.gate.calls().active == 0 && !self.detached_work, "{step:?} cut running work");
        self.status.target = Some(plan::after_stop(&target, cause, self.is(DriverState::Up), self.now));
        self.driver = None;
        self.gate.set_route(None);
        self.end_work();
    }

    /// Lets the operator and a healthy driver run until nothing more happens at this time.
    fn settle(&mut self) -> &mut Self {
        for _ in 0..5 {
            [Event::Plan, Event::Act, Event::DriverAnswers, Event::IdleTimer]
                .into_iter()
                .for_each(|event| self.apply(event));
        }
        self
    }
}

fn spec() -> ClusterSpec {
    ClusterSpec {
        idle_timeout: Timeout(Some(Span::minutes(1))),
        drain_timeout: Span::minutes(5),
        ..ClusterSpec::default()
    }
}

#[test]
fn the_state_table() {
    use Event::{Call, ChangeRuntime, Request, SetState, Wait};
    use State::{Hibernated, Running, Terminated};
    let (done, stream) = (Event::Return { detached: false }, Event::Return { detached: true });
    let window = vec![Window { schedule: "0 8 * * *".into(), duration: Span::minutes(60), time_zone: None }];
    let windowed = || ClusterSpec { keep_running: window.clone(), ..spec() };
    let never = || ClusterSpec { idle_timeout: Timeout(None), ..spec() };
    // What happens, each settling before the next; then whether there is a driver, why, and how many there have been.
    for (name, spec, events, expected) in [
        ("created", spec(), vec![], (true, Cause::Created, 1)),
        ("created asleep", ClusterSpec { state: Hibernated, ..spec() }, vec![], (false, Cause::Created, 0)),
        ("idle", spec(), vec![Wait(61)], (false, Cause::Idle, 1)),
        ("woken", spec(), vec![Wait(61), Call, Call], (true, Cause::Query, 2)),
        ("never idle", never(), vec![Wait(90_000)], (true, Cause::Created, 1)),
        (
            "never, but hibernated",
            never(),
            vec![SetState(Hibernated, true), Wait(3), Call, done, Wait(1801)],
            (false, Cause::Idle, 2),
        ),
        ("a stream holds it", spec(), vec![Call, stream, Wait(900)], (true, Cause::Created, 1)),
        ("draining", spec(), vec![Call, SetState(Hibernated, true), Wait(299)], (true, Cause::Spec, 1)),
        ("drained", spec(), vec![Call, SetState(Hibernated, true), Wait(301)], (false, Cause::Spec, 1)),
        ("a stop waits for work", spec(), vec![Call, Request(Verb::Stop), Wait(9000)], (true, Cause::Request, 1)),
        (
            "locked",
            spec(),
            vec![SetState(Hibernated, false), Wait(3), Call, Request(Verb::Start)],
            (false, Cause::Spec, 1),
        ),
        ("terminated", spec(), vec![Call, SetState(Terminated, true), Call], (false, Cause::Spec, 1)),
        ("revived", spec(), vec![SetState(Terminated, true), SetState(Running, true)], (true, Cause::Spec, 2)),
        ("started", spec(), vec![Wait(61), Request(Verb::Start), Wait(30)], (true, Cause::Request, 2)),
        ("restarted", spec(), vec![Request(Verb::Restart), Wait(3), Wait(3)], (true, Cause::Request, 2)),
        ("a change waits", spec(), vec![Call, ChangeRuntime, Wait(900)], (true, Cause::Created, 1)),
        ("a change applies", spec(), vec![Call, ChangeRuntime, done, Wait(3)], (true, Cause::RuntimeChanged, 2)),
        ("a window opens", windowed(), vec![Wait(61), Wait(3600), Wait(600)], (true, Cause::KeepRunning, 2)),
        ("a window closes", windowed(), vec![Wait(61), Wait(3600), Wait(3600)], (false, Cause::Idle, 2)),
        (
            "a stop beats a window",
            windowed(),
            vec![Wait(3661), Request(Verb::Stop), Wait(600)],
            (false, Cause::Request, 1),
        ),
    ] {
        let mut world = World::new(spec);
        events.into_iter().for_each(|event| world.settle().apply(event));
        world.settle();
        assert_eq!((world.driver.is_some(), world.status.target.unwrap().cause, world.starts), expected, "{name}");
    }
}

fn event() -> impl Strategy<Value = Event> {
    let state = prop::sample::select(vec![State::Running, State::Running, State::Hibernated, State::Terminated]);
    prop_oneof![
        4 => Just(Event::Call),
        6 => any::<bool>().prop_map(|detached| Event::Return { detached }),
        3 => Just(Event::WorkEnds),
        6 => prop::sample::select(vec![1, 3, 61, 700]).prop_map(Event::Wait),
        5 => Just(Event::DriverAnswers),
        1 => Just(Event::DriverCrashes),
        1 => (state, any::<bool>()).prop_map(|(state, wake)| Event::SetState(state, wake)),
        1 => Just(Event::ChangeRuntime),
        2 => prop::sample::select(vec![Verb::Start, Verb::Stop, Verb::Restart]).prop_map(Event::Request),
        6 => Just(Event::IdleTimer),
        10 => Just(Event::Plan),
        10 => Just(Event::Act),
        1 => Just(Event::OperatorRestarts),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    /// `World::act` asserts that no stop cuts work.
    #[test]
    fn a_busy_cluster_never_sleeps_and_no_call_is_stranded(events in prop::collection::vec(event(), 0..150)) {
        let mut world = World::new(spec());
        events.into_iter().for_each(|event| world.apply(event));
        prop_assert_eq!(world.settle().gate.calls().held, 0);

        world.end_work();
        for _ in 0..3 {
            world.settle().apply(Event::Wait(61));
        }
        prop_assert!(world.settle().driver.is_none(), "an idle cluster is still awake");
    }
}
