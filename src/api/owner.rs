//! One of Rekindle's objects, as the things that it owns and the Events about it name it.

use k8s_openapi::{api::core::v1::ObjectReference, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::core::ObjectMeta;

use super::{ServiceId, labels};

pub const GROUP: &str = "rekindle.dev";
const API_VERSION: &str = "rekindle.dev/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
pub enum Kind {
    SparkCluster,
    SparkPool,
    SparkExecution,
    SparkJob,
}

impl Kind {
    pub fn plural(self) -> String {
        format!("{self}s").to_lowercase()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub kind: Kind,
    pub id: ServiceId,
    pub uid: String,
}

impl Owner {
    pub fn new(kind: Kind, meta: &ObjectMeta) -> Self {
        Self { kind, id: ServiceId::of(meta), uid: meta.uid.clone().unwrap_or_default() }
    }

    /// The owner of the object that has this metadata.
    pub fn of(child: &ObjectMeta) -> Option<Self> {
        child.owner_references.iter().flatten().filter(|owner| owner.api_version == API_VERSION).find_map(|owner| {
            let id = ServiceId::new(&owner.name, child.namespace.as_ref()?);
            Some(Self { kind: owner.kind.parse().ok()?, id, uid: owner.uid.clone() })
        })
    }

    pub fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(API_VERSION.into()),
            kind: Some(self.kind.to_string()),
            namespace: Some(self.id.namespace.clone()),
            name: Some(self.id.name.clone()),
            uid: Some(self.uid.clone()),
            ..ObjectReference::default()
        }
    }

    /// Metadata for an object that goes when this one is deleted.
    pub fn child(&self, name: String) -> ObjectMeta {
        let label = match self.kind {
            Kind::SparkCluster => labels::CLUSTER,
            Kind::SparkPool => labels::POOL,
            Kind::SparkExecution => labels::EXECUTION,
            Kind::SparkJob => labels::JOB,
        };
        let owner = OwnerReference {
            api_version: API_VERSION.into(),
            kind: self.kind.to_string(),
            name: self.id.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: None,
        };
        ObjectMeta {
            name: Some(name),
            namespace: Some(self.id.namespace.clone()),
            labels: Some([(label.into(), self.id.name.clone())].into()),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        }
    }
}
