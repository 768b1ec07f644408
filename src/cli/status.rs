//! `rekindle status`.

use kube::{Client, ResourceExt, api::DynamicObject, api::ListParams};
use serde::Deserialize;
use serde_json::json;

use super::{
    Options,
    output::{self, Format},
};
use crate::{
    api::{
        ServiceId,
        cluster::{ClusterSpec, ClusterStatus, SparkCluster},
        condition,
        time::{self, Span},
    },
    k8s,
};

pub fn status_of(cluster: &DynamicObject) -> ClusterStatus {
    ClusterStatus::deserialize(&cluster.data["status"]).unwrap_or_default()
}

/// The spec, as far as it says whether the cluster may wake. The rest may be unreadable.
pub fn lifecycle_of(cluster: &DynamicObject) -> serde_json::Result<ClusterSpec> {
    let spec = &cluster.data["spec"];
    ClusterSpec::deserialize(json!({"state": spec["state"], "wakeOnDemand": spec["wakeOnDemand"]}))
}

pub async fn run(cluster: Option<String>, all_namespaces: bool, options: &Options) -> anyhow::Result<()> {
    let config = options.config().await?;
    let id = cluster.map(|text| options.cluster(&text, &config)).transpose()?;
    let namespace = id.as_ref().map_or(&config.default_namespace, |id| &id.namespace).clone();
    let api = k8s::untyped::<SparkCluster>(Client::try_from(config)?, (!all_namespaces).then_some(&namespace));
    if let Some(id) = id {
        return show_one(&api.get(&id.name).await?, options.output);
    }
    let all = api.list(&ListParams::default()).await?.items;
    match options.output {
        Format::Json => {
            output::print(format_args!("{:#}", json!({"items": all.iter().map(summary).collect::<Vec<_>>()})))
        }
        Format::Table if all.is_empty() => {
            eprintln!(
                "There are no SparkClusters in {}.",
                if all_namespaces { "any namespace".into() } else { format!("namespace {namespace}") }
            );
            Ok(())
        }
        format => output::print(table(format, &all)),
    }
}

pub fn show_one(cluster: &DynamicObject, format: Format) -> anyhow::Result<()> {
    if format == Format::Json {
        return output::print(format_args!("{:#}", summary(cluster)));
    }
    output::print(table(format, std::slice::from_ref(cluster)))?;
    let conditions = status_of(cluster).conditions;
    let notable = conditions.iter().filter(|condition| condition.kind != "Ready" && format == Format::Table);
    notable
        .into_iter()
        .try_for_each(|it| output::print(format_args!("\n{} ({}): {}", it.kind, it.reason, output::plain(&it.message))))
}

fn idle(status: &ClusterStatus) -> Option<Span> {
    status.last_activity_time.map(|last| Span::rounded(time::between(last, time::now())))
}

fn summary(cluster: &DynamicObject) -> serde_json::Value {
    let status = status_of(cluster);
    let mut summary = json!(status);
    summary["name"] = json!(cluster.name_any());
    summary["namespace"] = json!(cluster.namespace());
    summary["state"] = cluster.data["spec"]["state"].clone();
    summary["idleSeconds"] = json!(idle(&status).map(|idle| idle.0.as_secs()));
    summary
}

fn table(format: Format, clusters: &[DynamicObject]) -> String {
    let rows = clusters.iter().map(|cluster| {
        let status = status_of(cluster);
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        [
            cluster.name_any(),
            or_dash(status.phase.map(|phase| phase.to_string())),
            or_dash(condition::find(&status.conditions, "Ready").map(|ready| ready.reason.clone())),
            or_dash(status.executors.map(|count| count.to_string())),
            or_dash(idle(&status).map(|idle| idle.to_string())),
            ServiceId::of(&cluster.metadata).to_string(),
        ]
    });
    output::grid(format, ["NAME", "PHASE", "REASON", "EXECUTORS", "IDLE", "SERVICE ID"], rows)
}
