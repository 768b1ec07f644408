//! Calls to one driver: its Spark Connect server and its REST API.

mod channel;
mod client;
mod jobs;
mod query;
mod script;
mod ui;
mod warm;
mod work;

use std::{
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use channel::{Body, Channel, SendError, body_of, handshake, tune_socket};
pub use client::CallError;
use http::HeaderValue;
pub use query::{Query, Server, exchange};
pub use script::Script;
use tokio::sync::{Notify, watch};
pub use work::Work;

use crate::{
    api::{
        condition::Finding,
        time::{self, Time},
    },
    connect::{Upstream, build::Call},
    spark::{Credentials, DriverId, Profile},
};

const PING_TIMEOUT: Duration = Duration::from_secs(30);
const PING_WHILE_STARTING: Duration = Duration::from_millis(20);
const PING_WHILE_UNREACHABLE: Duration = Duration::from_millis(500);
const PING_WHILE_UP: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    /// It has never answered.
    Starting,
    Up,
    Unreachable {
        since: Time,
    },
    /// It is gone for good, for this reason.
    Lost(Finding),
}

pub struct Driver {
    pub id: DriverId,
    /// The pod's UID.
    pub uid: String,
    pub profile: Profile,
    /// How long the first session took to restore.
    pub first_replay: OnceLock<Duration>,
    address: IpAddr,
    connect_token: HeaderValue,
    ui_token: HeaderValue,
    channel: Channel,
    /// A ping releases this session, which never exists. Any other call would make one, at a cost to each wake.
    own_session: Upstream,
    health: watch::Sender<Health>,
    doubted: Notify,
}

impl Driver {
    pub fn new(id: DriverId, uid: String, address: IpAddr, credentials: &Credentials, profile: Profile) -> Arc<Self> {
        Arc::new(Self {
            own_session: Upstream { user: "rekindle".into(), session_id: uuid::Uuid::nil().to_string() },
            id,
            uid,
            profile,
            address,
            first_replay: OnceLock::new(),
            connect_token: bearer(&credentials.token),
            ui_token: bearer(&credentials.ui_token()),
            channel: Channel::default(),
            health: watch::Sender::new(Health::Starting),
            doubted: Notify::new(),
        })
    }

    pub fn history_url(&self) -> Option<String> {
        self.profile.history_url(&self.id)
    }

    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    /// Declares the driver gone, which ends every call that waits on it.
    pub fn lose(&self, why: Finding) {
        self.set_health(|_| Health::Lost(why));
    }

    pub async fn reaches(&self, state: impl FnMut(&Health) -> bool) {
        // The sender is a field of `self`, so this cannot fail.
        let _ = self.health.subscribe().wait_for(state).await;
    }

    /// Resolves when the driver is declared gone.
    pub async fn lost(&self) -> Finding {
        loop {
            if let Health::Lost(why) = self.health() {
                return why;
            }
            self.reaches(|health| matches!(health, Health::Lost(_))).await;
        }
    }

    /// Asks for a ping now, as a call has failed.
    pub fn doubt(&self) {
        self.doubted.notify_one();
    }

    /// Pings once. `has_answered` says that the driver is known to have been up before.
    pub async fn check(&self, timeout: Duration, has_answered: bool) -> bool {
        let answered = matches!(
            tokio::time::timeout(timeout, self.call(&self.own_session, &Call::release_session())).await,
            Ok(Ok(_))
        );
        self.set_health(|health| match health {
            _ if answered => Health::Up,
            Health::Starting if !has_answered => Health::Starting,
            Health::Unreachable { since } => Health::Unreachable { since: *since },
            _ => Health::Unreachable { since: time::now() },
        })
    }

    /// Keeps the driver's health current until it is lost. A readiness probe would add seconds to each wake.
    pub async fn monitor(&self, changed: impl Fn()) {
        let pings = async {
            loop {
                let pause = match self.health() {
                    Health::Starting => PING_WHILE_STARTING,
                    Health::Unreachable { .. } => PING_WHILE_UNREACHABLE,
                    Health::Up | Health::Lost(_) => PING_WHILE_UP,
                };
                let _ = tokio::time::timeout(pause, self.doubted.notified()).await;
                if self.check(PING_TIMEOUT, false).await {
                    changed();
                }
            }
        };
        tokio::select! {
            _ = self.lost() => {}
            () = pings => {}
        }
    }

    /// Returns whether it changed. A lost driver stays lost.
    fn set_health(&self, next: impl FnOnce(&Health) -> Health) -> bool {
        self.health.send_if_modified(|health| {
            let next = next(health);
            !matches!(health, Health::Lost(_)) && std::mem::replace(health, next.clone()) != next
        })
    }
}

fn bearer(token: &str) -> HeaderValue {
    // A token that is no header value makes the driver refuse the call, which status then reports.
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).unwrap_or(HeaderValue::from_static(""));
    value.set_sensitive(true);
    value
}
