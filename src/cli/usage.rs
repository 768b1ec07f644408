//! `rekindle usage`.

use std::collections::BTreeMap;

use serde_json::json;

use super::{
    Options,
    output::{self, Format},
    upstream::{Route, Upstream},
};
use crate::{
    api::ledger,
    console::{ClusterUsage, UserUsage},
};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Cluster,
    User,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this cluster: its name, or its service ID.
    cluster: Option<String>,
    /// How many days to count, in UTC, of which today is one.
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u64).range(1..=ledger::DAYS_KEPT))]
    days: u64,
    /// A line for each cluster, or for each user of each cluster.
    #[arg(long, value_enum, default_value = "cluster")]
    by: Grouping,
    /// Count the clusters of every namespace that you may see.
    #[arg(short = 'A', long, conflicts_with = "cluster")]
    all_namespaces: bool,
    #[command(flatten)]
    route: Route,
}

pub async fn run(arguments: Arguments, options: Options) -> anyhow::Result<()> {
    let (config, format) = (options.config().await?, options.output);
    let cluster = arguments.cluster.map(|text| options.cluster(&text, &config)).transpose()?;
    let namespace = cluster.as_ref().map_or(&config.default_namespace, |id| &id.namespace);
    let scope = if arguments.all_namespaces { String::new() } else { format!("&namespace={namespace}") };
    let upstream = Upstream::new(options, arguments.route);
    let mut all: Vec<ClusterUsage> = upstream.json(&format!("usage?days={}{scope}", arguments.days)).await?;
    if let Some(id) = cluster {
        upstream.cluster(&id).await?;
        all.retain(|it| it.service_id == id.to_string());
    }
    if all.iter().any(|it| it.users.is_none()) {
        eprintln!("Executions and users are left out where you may not list sparkexecutions.");
    }
    let counts =
        |user: &UserUsage| [user.executions.to_string(), user.failed.to_string(), format!("{:.1}", user.run_seconds)];
    output::print(match (format, arguments.by) {
        (Format::Json, _) => format!("{:#}", json!({"days": arguments.days, "items": all})),
        (_, Grouping::Cluster) => {
            let rows = all.iter().map(|it| {
                let hours = [it.core_hours.used, it.core_hours.saved].map(|hours| format!("{hours:.2}"));
                let work = it.users.as_ref().map_or(["-"; 3].map(String::from), |users| counts(&total(users)));
                [it.service_id.clone()].into_iter().chain(hours).chain(work)
            });
            output::grid(format, ["CLUSTER", "CORE-HOURS", "SAVED", "EXECUTIONS", "FAILED", "RUN SECONDS"], rows)
        }
        (_, Grouping::User) => {
            let rows = all.iter().flat_map(|it| {
                let whole = it.users.as_ref().map(total).unwrap_or_default().run_seconds.max(f64::MIN_POSITIVE);
                it.users.iter().flatten().map(move |(name, user)| {
                    let share = format!("{:.0}%", 100.0 * (user.run_seconds / whole));
                    [name.clone(), it.service_id.clone()].into_iter().chain(counts(user)).chain([share])
                })
            });
            output::grid(format, ["USER", "CLUSTER", "EXECUTIONS", "FAILED", "RUN SECONDS", "SHARE"], rows)
        }
    })
}

fn total(users: &BTreeMap<String, UserUsage>) -> UserUsage {
    users.values().fold(UserUsage::default(), |sum, user| UserUsage {
        executions: sum.executions + user.executions,
        failed: sum.failed + user.failed,
        run_seconds: sum.run_seconds + user.run_seconds,
    })
}
