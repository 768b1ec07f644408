//! What a caller may ask to do, in the terms of Kubernetes's authorizer.

use k8s_openapi::api::authorization::v1::{NonResourceAttributes, ResourceAttributes, SubjectAccessReviewSpec};

use crate::api::{GROUP, Kind, ServiceId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Right {
    Connect(ServiceId),
    Get(Kind, ServiceId),
    Patch(Kind, ServiceId),
    /// In this namespace, or in all if it is empty.
    List(Kind, String),
    ReadMetrics,
}

impl Right {
    /// The question for the authorizer, short of who asks.
    pub(super) fn question(&self) -> SubjectAccessReviewSpec {
        let on = |verb: &str, kind: &Kind, namespace: &str, name: Option<&String>| ResourceAttributes {
            verb: Some(verb.into()),
            group: Some(GROUP.into()),
            resource: Some(kind.plural()),
            namespace: Some(namespace.into()),
            name: name.cloned(),
            ..ResourceAttributes::default()
        };
        let mut question = SubjectAccessReviewSpec::default();
        question.resource_attributes = match self {
            // The verb is not `get`, which a read-only role with a wildcard would have.
            Self::Connect(id) => Some(ResourceAttributes {
                subresource: Some("connect".into()),
                ..on("create", &Kind::SparkCluster, &id.namespace, Some(&id.name))
            }),
            Self::Get(kind, id) => Some(on("get", kind, &id.namespace, Some(&id.name))),
            Self::Patch(kind, id) => Some(on("patch", kind, &id.namespace, Some(&id.name))),
            Self::List(kind, namespace) => Some(on("list", kind, namespace, None)),
            Self::ReadMetrics => {
                let url = NonResourceAttributes { verb: Some("get".into()), path: Some("/metrics".into()) };
                question.non_resource_attributes = Some(url);
                None
            }
        };
        question
    }

    /// What someone who lacks it may not do, and how to get it.
    pub(super) fn explain(&self) -> String {
        let Some(asked) = self.question().resource_attributes else {
            return "read metrics. That takes the verb get on the non-resource URL /metrics".into();
        };
        let [verb, resource, namespace] = [asked.verb, asked.resource, asked.namespace].map(Option::unwrap_or_default);
        let (action, role) = match self {
            Self::Connect(id) => {
                return format!(
                    "connect to {id}. That takes the verb create on sparkclusters/connect in namespace {namespace}, \
                     which the ClusterRole rekindle-user gives"
                );
            }
            Self::Patch(Kind::SparkExecution, _) => ("cancel others' executions", "runner"),
            Self::Patch(..) => ("stop clusters", "admin"),
            Self::Get(Kind::SparkExecution, _) | Self::List(Kind::SparkExecution, _) => ("read executions", "records"),
            Self::Get(Kind::SparkJob, _) | Self::List(Kind::SparkJob, _) => ("see jobs", "runner"),
            _ => ("see clusters", "viewer"),
        };
        format!(
            "{action} in namespace {namespace}. That takes the verb {verb} on {resource}, which the ClusterRole \
             rekindle-{role} gives"
        )
    }
}
