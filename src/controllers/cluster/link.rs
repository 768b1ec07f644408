//! The controller's tie to one driver pod, from the pod's creation to the driver's end.

use std::{sync::Arc, time::Duration};

use super::{Controller, Pods, Reconciler, Role, diagnosis, executors::ExecutorWatch, plan};
use crate::{
    activity::gate::Blocker,
    api::{
        cluster::{Cause, Phase},
        condition::{Finding, Reason},
        time::{self, Time},
    },
    controllers::drivers::{Keys, PUZZLING_AFTER},
    driver::{Driver, Health},
    k8s::{PodState, PodView},
    spark::DriverId,
};

pub struct Link {
    pub id: DriverId,
    pub uid: String,
    /// `None` until the pod's Secret is known to exist.
    pub keys: Option<Keys>,
    /// `None` until the pod has an address.
    driver: Option<Arc<Driver>>,
    lost: Option<Finding>,
    pub up_since: Option<Time>,
    /// Whether the later steps of its start are still to be timed.
    pub timing: bool,
    /// The latest warning among the pod's Events.
    pub warning: Option<Blocker>,
    events_read: Time,
    /// Since when the driver has failed to say what it runs, and when it may next be asked.
    pub probe: (Option<Time>, Time),
    pub executors: ExecutorWatch,
}

impl Link {
    pub fn new(id: DriverId, uid: String) -> Self {
        let now = time::now();
        Self {
            id,
            uid,
            keys: None,
            driver: None,
            lost: None,
            up_since: None,
            timing: false,
            warning: None,
            events_read: now,
            probe: (None, now),
            executors: ExecutorWatch::default(),
        }
    }

    pub fn health(&self) -> Health {
        self.lost
            .clone()
            .map(Health::Lost)
            .or_else(|| self.driver.as_ref().map(|driver| driver.health()))
            .unwrap_or(Health::Starting)
    }

    pub fn route(&self) -> Option<Arc<Driver>> {
        self.driver.clone().filter(|_| self.health() == Health::Up)
    }
}

impl Drop for Link {
    /// A link that has not been cut is dropped only with its cluster.
    fn drop(&mut self) {
        self.driver
            .as_ref()
            .inspect(|driver| driver.lose(Finding::new(Reason::Terminated, "Its cluster was deleted.")));
    }
}

impl Controller {
    /// Closes the route for good, and ends every call that the driver still has.
    pub(super) fn cut_link(&mut self, why: Finding, cause: Cause) {
        self.cluster.gate(|gate| gate.set_route(None));
        let Some(link) = self.link.as_mut().filter(|link| link.lost.is_none()) else { return };
        if let Some(driver) = &link.driver {
            driver.lose(why.clone());
            self.context.sessions.note_driver_gone(&self.cluster, driver);
        }
        link.lost = Some(why);
        let was_up = link.up_since.is_some();
        self.status.target =
            self.status.target.as_ref().map(|target| plan::after_stop(target, cause, was_up, time::now()));
    }

    /// Ties the controller to the live pod, which an earlier operator may have made, and connects once it can.
    pub(super) async fn keep_link(&mut self, pods: &Pods) -> kube::Result<()> {
        let Some((id, pod)) = &pods.live else {
            self.link = None;
            return Ok(());
        };
        if self.link.as_ref().is_none_or(|link| link.uid != pod.uid) {
            self.link = Some(Link::new(id.clone(), pod.uid.clone()));
            self.notice_loss(pods).await;
        }
        let written = self.cluster.status();
        let served = written.driver.as_ref() == Some(&pod.name)
            && matches!(written.phase, Some(Phase::Running | Phase::Hibernating));
        match &self.link {
            Some(link) if link.lost.is_some() || link.driver.is_some() => return Ok(()),
            Some(link) if link.keys.is_none() => self.find_keys(pod, served).await?,
            _ => {}
        }
        let Some(link) = &mut self.link else { return Ok(()) };
        let Some(((credentials, profile), address)) = link.keys.as_ref().zip(pod.address) else {
            return self.read_events(pod).await;
        };
        let driver = Driver::new(id.clone(), pod.uid.clone(), address, credentials, profile.clone());
        driver.check(Duration::from_secs(2), served || pod.warm).await;
        link.driver = Some(driver.clone());
        let cluster = self.cluster.clone();
        tokio::spawn(async move { driver.monitor(|| cluster.reconcile.notify_one()).await });
        Ok(())
    }

    async fn find_keys(&mut self, pod: &PodView, served: bool) -> kube::Result<()> {
        let Some(id) = self.link.as_ref().map(|link| link.id.clone()) else { return Ok(()) };
        let definition = self.definition.clone();
        let launch = definition.launch.as_deref().ok().filter(|_| !served && !pod.warm);
        let keys = self.context.keys(launch, &id, pod).await.inspect_err(|error| {
            self.note_trouble(diagnosis::of_refusal(Role::Driver, error, &mut self.masker()));
        });
        match keys? {
            Some(keys) => self.link.iter_mut().for_each(|link| link.keys = Some(keys.clone())),
            None => self.cut_link(
                Finding::new(Reason::ConfigMissing, format!("The driver's Secret {} is gone.", id.id)),
                Cause::DriverLost,
            ),
        }
        Ok(())
    }

    async fn read_events(&mut self, pod: &PodView) -> kube::Result<()> {
        let Some(link) = self.link.as_mut().filter(|_| pod.state == PodState::Starting) else { return Ok(()) };
        if link.events_read + PUZZLING_AFTER <= time::now() {
            link.events_read = time::now();
            link.warning = self.context.warning_of(&link.id, pod).await?;
        }
        let due = link.events_read + PUZZLING_AFTER;
        self.again_at(due);
        Ok(())
    }
}
