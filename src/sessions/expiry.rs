//! How sessions end: by release, termination, age, or want of room.

use std::{collections::HashMap, sync::Arc, time::Duration};

use super::{GLOBAL, Session, Sessions, server_id};
use crate::{
    activity::{Cluster, limits::Permit},
    api::time::{self, Time},
    connect::build::Call,
};

const SWEEP_EVERY: Duration = Duration::from_secs(30);
/// A session that has been silent for this long may give way to a new one, at the limit on sessions.
const YIELD_AFTER: Duration = Duration::from_secs(600);
/// A restorable session that has been silent for this long is taken off its driver, to free the driver's memory.
const PARK_AFTER: Duration = Duration::from_secs(3600);

impl Session {
    /// When it was last used, if nothing is using it or running in it.
    fn silent_since(&self) -> Option<Time> {
        let state = self.state.lock();
        let streaming = state.head.binding.is_some() && state.holds(super::Hold::Stream, None);
        (state.calls == 0 && !streaming).then_some(state.head.last_used)
    }

    /// Frees what the session holds on its driver, and does `then` to its state, unless it is in use.
    fn leave_driver(self: &Arc<Self>, then: impl FnOnce(&mut super::state::State)) {
        let route = self.cluster.route();
        let bound = route.and_then(|driver| Some((self.bound_to(&driver)?, driver)));
        let mut state = self.state.lock();
        if state.calls == 0 {
            then(&mut state);
            self.save_soon();
            if let Some((upstream, driver)) = bound {
                tokio::spawn(async move { driver.call(&upstream, &Call::release_session()).await });
            }
        }
    }
}

impl Sessions {
    /// Forgets a session, and deletes what was stored of it.
    pub fn remove(&self, session: &Arc<Session>) {
        let mut all = self.by_cluster.lock();
        if let Some(own) = all.get_mut(&session.cluster.uid) {
            own.remove(&server_id(&session.cluster, &session.user, &session.id));
            if own.is_empty() {
                all.remove(&session.cluster.uid);
            }
        }
        drop(all);
        let mut state = session.state.lock();
        state.lose("it has ended".into());
        state.erased = true;
        session.save_soon();
        session.cluster.reconcile.notify_one();
    }

    /// Ends a session that its client may yet come back to.
    fn end(&self, session: &Arc<Session>, why: String) {
        // A client that sends no server session id would be taken for a new one, so it needs the reason kept.
        let mut forget = false;
        session.leave_driver(|state| {
            forget =
                state.head.observes || state.head.bytes == 0 && state.head.holds.is_empty() || session.id == GLOBAL.1;
            state.lose(why);
        });
        if forget {
            self.remove(session);
        }
    }

    /// Deletes all that is stored of a cluster's sessions. Their clients hear why for as long as this process runs.
    pub async fn terminate(&self, cluster: &Cluster) -> kube::Result<()> {
        for session in self.of(cluster) {
            let was_erased = {
                let mut state = session.state.lock();
                state.lose("its cluster was terminated".into());
                std::mem::replace(&mut state.erased, true)
            };
            if !was_erased {
                session.save().await.inspect_err(|_| session.save_soon())?;
            }
            if session.id == GLOBAL.1 {
                self.remove(&session);
            }
        }
        Ok(())
    }

    /// Ends the cluster's longest idle session, and returns its place.
    pub(super) fn make_room(&self, cluster: &Cluster) -> Option<Permit> {
        let counted = self.of(cluster).into_iter().filter(|session| session.state.lock().permit.is_some());
        let (since, oldest) =
            counted.filter_map(|session| Some((session.silent_since()?, session))).min_by_key(|(since, _)| *since)?;
        (since + YIELD_AFTER <= time::now())
            .then(|| self.end(&oldest, "it gave way to a new one, at the limit on sessions".into()))?;
        self.allowance.take(&cluster.id, 1).ok()
    }

    /// Hears of a journal's new size. Small ones can wait for the next sweep.
    pub(super) fn grew(&self, bytes: usize) {
        if bytes > self.settings.bytes_total / 1024 {
            self.crowded.notify_one();
        }
    }

    pub(super) async fn sweep_for_ever(self: Arc<Self>) {
        loop {
            let _ = tokio::time::timeout(SWEEP_EVERY.min(self.settings.retention.0), self.crowded.notified()).await;
            self.by_cluster.lock().retain(|_, own| own.values().any(|session| !session.cluster.retired.is_cancelled()));
            self.expire(time::now());
            self.evict();
        }
    }

    fn expire(&self, now: Time) {
        let retention = self.settings.retention;
        let sessions = self.all();
        for session in &sessions {
            let Some(since) = session.silent_since() else { continue };
            let silent = time::between(since, now);
            let (is_lost, can_park) = {
                let head = &session.state.lock().head;
                (head.lost.is_some(), head.binding.is_some() && head.holds.is_empty())
            };
            if session.id == GLOBAL.1 {
                // Any session may use the global views, so they go after the last of them.
                if silent >= retention.0
                    && self.of(&session.cluster).iter().all(|other| other.state.lock().permit.is_none())
                {
                    self.remove(session);
                }
            } else if is_lost && silent >= retention.0 * 4 {
                self.remove(session);
            } else if !is_lost && silent >= retention.0 {
                self.end(session, format!("it expired after {retention} without a call"));
            } else if can_park && silent >= PARK_AFTER {
                session.leave_driver(|state| drop(state.unbind()));
            }
        }
    }

    /// Keeps the journals within their total. The namespace that holds the most gives up its longest idle.
    fn evict(&self) {
        /// Since when it has been silent, and its journal's size.
        type Candidate = (Option<Time>, usize, Arc<Session>);
        let mut namespaces: HashMap<String, Vec<Candidate>> = HashMap::new();
        for session in self.all() {
            let bytes = session.state.lock().head.bytes;
            namespaces.entry(session.cluster.id.namespace.clone()).or_default().push((
                session.silent_since(),
                bytes,
                session,
            ));
        }
        let size = |sessions: &[Candidate]| sessions.iter().map(|(_, bytes, _)| bytes).sum::<usize>();
        while namespaces.values().map(|sessions| size(sessions)).sum::<usize>() > self.settings.bytes_total {
            let Some(largest) = namespaces.values_mut().max_by_key(|sessions| size(sessions)) else { return };
            let idle = largest.iter().enumerate().filter(|(_, (since, bytes, _))| since.is_some() && *bytes > 0);
            let Some((oldest, _)) = idle.min_by_key(|(_, (since, ..))| *since) else { return };
            self.end(&largest.swap_remove(oldest).2, "it gave way to others, at the limit on stored sessions".into());
        }
    }
}
