//! `rekindle start`, `stop`, `restart` and `terminate`.

use std::pin::pin;

use anyhow::{Context, bail};
use futures::StreamExt;
use indicatif::ProgressBar;
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher::watch_object},
};
use serde_json::json;

use super::{Options, output, status};
use crate::{
    api::{
        ServiceId,
        cluster::{Cause, ClusterStatus, Phase, SparkCluster, State},
        condition, labels,
        request::Verb,
        time::Span,
    },
    k8s,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A cluster's name, or its service ID.
    cluster: String,
    /// Return once the request is made.
    #[arg(long)]
    no_wait: bool,
    /// How long to wait. The request stands even if this runs out.
    #[arg(long, default_value = "15m")]
    timeout: Span,
}

/// With no verb, terminates.
pub async fn run(verb: Option<Verb>, arguments: Arguments, options: &Options) -> anyhow::Result<()> {
    let config = options.config().await?;
    let id = options.cluster(&arguments.cluster, &config)?;
    let api = k8s::untyped::<SparkCluster>(Client::try_from(config)?, Some(&id.namespace));
    let before = api.get(&id.name).await?;
    let request = verb.map(Verb::new_request);
    let patch = match &request {
        Some(request) => json!({"metadata": {"annotations": {labels::REQUEST: request}}}),
        None => json!({"spec": {"state": State::Terminated}}),
    };
    match (verb, status::lifecycle_of(&before)?.why_it_cannot_wake(), manager(&before)) {
        (Some(Verb::Start | Verb::Restart), Some(why), _) => bail!("cluster {id} {why}"),
        (None, _, Some(manager)) => eprintln!(
            "warning: {manager} manages {id} and may set it back. Set spec.state to Terminated at its source too."
        ),
        _ => {}
    }
    let params = PatchParams { field_manager: Some("rekindle-cli".into()), ..PatchParams::default() };
    let mut cluster = api.patch(&id.name, &params, &Patch::Merge(patch)).await?;
    if !arguments.no_wait {
        let progress = output::spinner();
        let goal = Goal {
            verb,
            request,
            generation: cluster.metadata.generation,
            earlier: status::status_of(&before).last_handled_request,
        };
        let waited = tokio::time::timeout(arguments.timeout.0, wait(api, &id, goal, &progress)).await;
        progress.finish_and_clear();
        cluster = waited.with_context(|| format!("gave up after {}: {}", arguments.timeout, progress.message()))??;
    }
    status::show_one(&cluster, options.output)
}

/// The tool that would undo an edit to the spec.
fn manager(cluster: &DynamicObject) -> Option<&'static str> {
    let keys = || cluster.labels().keys().chain(cluster.annotations().keys());
    let managers = || cluster.managed_fields().iter().filter_map(|fields| fields.manager.as_ref());
    let marks = [("argocd", "Argo CD"), ("fluxcd.io", "Flux"), ("meta.helm.sh", "Helm")];
    marks.into_iter().find(|(mark, _)| keys().chain(managers()).any(|key| key.contains(mark))).map(|(_, name)| name)
}

struct Goal {
    verb: Option<Verb>,
    request: Option<String>,
    generation: Option<i64>,
    /// The request that had been handled before this one was made.
    earlier: Option<String>,
}

impl Goal {
    fn is_met(&self, status: &ClusterStatus) -> anyhow::Result<bool> {
        let answered = self.request.is_none() || status.last_handled_request != self.earlier;
        let Some(target) = status.target.as_ref().filter(|_| answered && status.observed_generation >= self.generation)
        else {
            return Ok(false);
        };
        let (state, phase) = match self.verb {
            Some(Verb::Start | Verb::Restart) => (State::Running, Phase::Running),
            Some(Verb::Stop) if target.state != State::Terminated => (State::Hibernated, Phase::Hibernated),
            Some(Verb::Stop) | None => (State::Terminated, Phase::Terminated),
        };
        match target.cause {
            _ if target.state == state => {}
            Cause::Query => bail!("a query has woken the cluster again"),
            cause => bail!("the cluster is now headed for {} instead (cause: {cause})", target.state),
        }
        match condition::find(&status.conditions, "Stalled").filter(|_| state == State::Running) {
            Some(stalled) => bail!("{}: {}", stalled.reason, stalled.message),
            None => Ok(status.phase == Some(phase) && target.replace.is_none()),
        }
    }
}

async fn wait(
    api: Api<DynamicObject>,
    id: &ServiceId,
    goal: Goal,
    progress: &ProgressBar,
) -> anyhow::Result<DynamicObject> {
    progress.set_message("Waiting for the operator.");
    let mut states = pin!(watch_object(api, &id.name).default_backoff());
    loop {
        let cluster = match states.next().await {
            Some(Ok(Some(cluster))) => cluster,
            Some(Err(error)) => {
                progress.set_message(output::plain(&error.to_string()));
                continue;
            }
            Some(Ok(None)) | None => bail!("cluster {id} was deleted"),
        };
        let status = status::status_of(&cluster);
        if goal.is_met(&status)? {
            return Ok(cluster);
        }
        let shown =
            condition::find(&status.conditions, "RestartPending").or(condition::find(&status.conditions, "Ready"));
        shown.inspect(|shown| progress.set_message(output::plain(&shown.message)));
    }
}
