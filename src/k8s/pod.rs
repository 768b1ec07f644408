//! The little that Rekindle keeps of a pod.

use std::net::IpAddr;

use k8s_openapi::{
    api::core::v1::{ContainerStatus, Pod, PodStatus},
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::Time as MetaTime},
};
use kube::{ResourceExt, core::ObjectMeta};
use kube_quantity::ParsedQuantity;

use crate::{
    api::{
        labels,
        time::{self, Time},
    },
    metrics::Usage,
    spark::CONTAINER,
};

#[derive(Clone, Debug, PartialEq)]
pub struct PodView {
    pub name: String,
    pub uid: String,
    /// Its `resourceVersion`.
    pub version: String,
    pub created: Time,
    /// When Spark's container started, once it has exited.
    pub started: Option<Time>,
    /// When its grace period ends, if it is being deleted.
    pub deleted: Option<Time>,
    pub address: Option<IpAddr>,
    pub state: PodState,
    /// What it requests.
    pub size: Usage,
    /// Whether a node has set that much aside for it.
    pub placed: bool,
    pub runtime_digest: Option<String>,
    pub marked_busy: bool,
    /// Whether a pool has it.
    pub standby: bool,
    pub warm: bool,
    pub exclusive_claims: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PodState {
    Starting,
    /// With the scheduler's reason.
    Unschedulable(String),
    CannotPull(String),
    /// The kubelet cannot make a container, as when a Secret is missing.
    CannotCreate(String),
    Running,
    OutOfMemory {
        limit: String,
    },
    Evicted(String),
    Exited {
        code: i32,
        log: String,
    },
}

impl PodState {
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::OutOfMemory { .. } | Self::Evicted(_) | Self::Exited { .. })
    }
}

impl PodView {
    pub fn of(pod: &Pod) -> Self {
        let (spec, status) = (pod.spec.clone().unwrap_or_default(), pod.status.clone().unwrap_or_default());
        let sizes = spec.containers.iter().filter_map(|container| container.resources.as_ref()?.requests.as_ref());
        let size = sizes
            .map(|size| Usage { cores: amount(size.get("cpu")), bytes: amount(size.get("memory")), saved_cores: 0.0 })
            .sum();
        let limit = spec.containers.iter().find(|container| container.name == CONTAINER);
        let limit = limit.and_then(|container| container.resources.as_ref()?.limits.as_ref()?.get("memory"));
        let spark = status.container_statuses.iter().flatten().find(|container| container.name == CONTAINER);
        Self {
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
            created: pod.metadata.creation_timestamp.as_ref().map(time_of).unwrap_or_default(),
            started: spark.and_then(|it| it.state.as_ref()?.terminated.as_ref()?.started_at.as_ref()).map(time_of),
            deleted: pod.metadata.deletion_timestamp.as_ref().map(time_of),
            address: status.pod_ip.as_ref().and_then(|address| address.parse().ok()),
            state: state(&status, limit),
            size,
            placed: spec.node_name.is_some() && !matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")),
            runtime_digest: pod.annotations().get(labels::RUNTIME_HASH).cloned(),
            exclusive_claims: pod
                .annotations()
                .get(labels::EXCLUSIVE_CLAIMS)
                .iter()
                .flat_map(|list| list.split(','))
                .map(String::from)
                .collect(),
            version: pod.resource_version().unwrap_or_default(),
            standby: pod.labels().contains_key(labels::POOL),
            warm: pod.labels().contains_key(labels::WARM),
            marked_busy: pod.labels().contains_key(labels::BUSY),
        }
    }
}

/// When a stored object was made, to the second.
pub fn created(meta: &ObjectMeta) -> Time {
    meta.creation_timestamp.as_ref().map_or_else(time::now, time_of)
}

pub fn time_of(time: &MetaTime) -> Time {
    Time::from_timestamp(time.0.as_second(), 0).unwrap_or_default()
}

pub fn amount(quantity: Option<&Quantity>) -> f64 {
    quantity.and_then(|quantity| ParsedQuantity::try_from(quantity).ok()?.to_bytes_f64()).unwrap_or_default()
}

fn state(status: &PodStatus, memory_limit: Option<&Quantity>) -> PodState {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let condition = |kind: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == kind);
    let containers = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let spark = containers().find(|container| container.name == CONTAINER).and_then(|spark| spark.state.as_ref());
    let exit = |container: &ContainerStatus| container.state.as_ref()?.terminated.clone();
    let ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));

    // A sidecar can keep the pod running after Spark has gone, and an init container can end it before Spark starts.
    let failed_init = || containers().filter_map(exit).find(|exit| ended && exit.exit_code != 0);
    let exit = spark.and_then(|state| state.terminated.clone()).or_else(failed_init);
    if exit.as_ref().is_some_and(|exit| exit.reason.as_deref() == Some("OOMKilled")) {
        return PodState::OutOfMemory { limit: memory_limit.map(|limit| limit.0.clone()).unwrap_or_default() };
    }
    if let Some(disruption) =
        condition("DisruptionTarget").filter(|it| it.status == "True" && (ended || exit.is_some()))
    {
        return PodState::Evicted(text(&disruption.message));
    }
    match exit {
        Some(exit) if status.reason.is_none() => {
            return PodState::Exited { code: exit.exit_code, log: text(&exit.message) };
        }
        _ if ended => return PodState::Evicted(format!("{} {}", text(&status.reason), text(&status.message))),
        _ => {}
    }
    if spark.is_some_and(|state| state.running.is_some()) {
        return PodState::Running;
    }
    for waiting in containers().filter_map(|container| container.state.as_ref()?.waiting.as_ref()) {
        match waiting.reason.as_deref().unwrap_or_default() {
            reason if reason.contains("Image") => return PodState::CannotPull(text(&waiting.message)),
            reason if reason.ends_with("Error") => return PodState::CannotCreate(text(&waiting.message)),
            _ => {}
        }
    }
    match condition("PodScheduled").filter(|scheduled| scheduled.status == "False") {
        Some(scheduled) => PodState::Unschedulable(text(&scheduled.message)),
        None => PodState::Starting,
    }
}
