//! Clusters, pools and jobs: showing them, and starting and stopping a cluster.

use std::sync::Arc;

use axum::{Json, extract::State};
use http::StatusCode;
use serde_json::{Value, json};

use super::{Caller, Console, Refusal, Shared};
use crate::{
    access::Right,
    activity::Cluster,
    api::{
        Kind,
        cluster::Phase,
        condition,
        request::Verb,
        time::{self, Time},
    },
    k8s::Listing,
};

impl Console {
    /// The clusters that the caller may list, in order.
    pub(super) async fn visible(&self, caller: &Caller) -> Result<Vec<Arc<Cluster>>, Refusal> {
        let mut all = self.clusters.all();
        let seen = caller.among(Kind::SparkCluster, all.iter().map(|it| it.id.namespace.clone()).collect()).await?;
        all.retain(|cluster| seen.contains(&cluster.id.namespace));
        all.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(all)
    }
}

fn row(cluster: &Cluster, now: Time) -> Value {
    let (status, definition, calls) = (cluster.status(), cluster.definition(), cluster.calls());
    let sleep = definition.spec.sleep_time(&definition.calendar, calls.idle_since(now), now);
    json!({
        "id": cluster.id.to_string(),
        "phase": status.phase.unwrap_or(Phase::Pending),
        "ready": condition::find(&status.conditions, "Ready"),
        "executors": status.executors,
        "busy": calls.active > 0,
        "idleSeconds": time::seconds(calls.idle_since(now), now),
        "sleepsInSeconds": sleep.filter(|_| status.phase == Some(Phase::Running)).map(|when| time::seconds(now, when)),
        "pool": definition.spec.pool_ref.as_ref().map(|pool| &pool.name),
        "today": status.core_hours(1, now),
        "month": status.core_hours(30, now),
    })
}

pub async fn list(State(console): Shared, caller: Caller) -> Result<Json<Value>, Refusal> {
    let clusters = console.visible(&caller).await?;
    let clusters = clusters.iter().map(|it| json!({"id": it.id.to_string(), "phase": it.status().phase}));
    Ok(Json(json!({"user": caller.identity.name, "clusters": clusters.collect::<Value>()})))
}

pub async fn overview(State(console): Shared, caller: Caller) -> Result<Json<Value>, Refusal> {
    let listed = async |kind, listing: &Listing| {
        let all = listing.all();
        let seen = caller.among(kind, all.keys().map(|id| id.namespace.clone()).collect()).await?;
        Ok::<Value, Refusal>(all.into_iter().filter(|(id, _)| seen.contains(&id.namespace)).map(|(_, it)| it).collect())
    };
    let (pools, jobs) = (listed(Kind::SparkPool, &console.pools).await?, listed(Kind::SparkJob, &console.jobs).await?);
    let clusters: Value = console.visible(&caller).await?.iter().map(|cluster| row(cluster, time::now())).collect();
    Ok(Json(json!({"user": caller.identity.name, "clusters": clusters, "pools": pools, "jobs": jobs})))
}

pub async fn show(State(console): Shared, caller: Caller) -> Result<Json<Value>, Refusal> {
    let cluster = caller.cluster(&console, |id| Right::Get(Kind::SparkCluster, id)).await?;
    let (id, status, grafana) = (&cluster.id, cluster.status(), console.settings.grafana_url.trim_end_matches('/'));
    let mut shown = row(&cluster, time::now());
    shown["activity"] = json!(status.activity);
    shown["conditions"] = json!(status.conditions);
    shown["cannotWake"] = json!(cluster.definition().spec.why_it_cannot_wake());
    shown["command"] = json!(format!("rekindle connect {id}{} -- pyspark", console.release.cli_options()));
    shown["grafana"] =
        json!((!grafana.is_empty()).then(|| format!("{grafana}/d/rekindle-cluster?var-service_id={id}")));
    shown["mayConnect"] = json!(caller.may(Right::Connect(id.clone())).await?);
    shown["mayStop"] = json!(caller.may(Right::Patch(Kind::SparkCluster, id.clone())).await?);
    Ok(Json(shown))
}

/// Whoever may connect can wake a cluster with a query, so they may with a button.
pub async fn start(State(console): Shared, caller: Caller) -> Result<StatusCode, Refusal> {
    let cluster = caller.cluster(&console, Right::Connect).await?;
    cluster.why_stopped(true).map_or(Ok(()), Err)?;
    Ok(ask(&cluster, Verb::Start, &caller))
}

/// It takes the right that `rekindle stop` does.
pub async fn hibernate(State(console): Shared, caller: Caller) -> Result<StatusCode, Refusal> {
    let cluster = caller.cluster(&console, |id| Right::Patch(Kind::SparkCluster, id)).await?;
    Ok(ask(&cluster, Verb::Stop, &caller))
}

fn ask(cluster: &Cluster, verb: Verb, caller: &Caller) -> StatusCode {
    tracing::info!(cluster = %cluster.id, user = caller.identity.name, %verb, "asked in the console");
    *cluster.asked.lock() = Some(verb);
    cluster.reconcile.notify_one();
    StatusCode::ACCEPTED
}
