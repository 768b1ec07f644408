//! One execution: showing it, waiting for it, its log, and cancelling it.

use std::{
    io::{IsTerminal, Write},
    pin::pin,
    process::ExitCode,
    time::Duration,
};

use anyhow::bail;
use futures::StreamExt;
use http_body_util::BodyExt;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    runtime::{WatchStreamExt, watcher::watch_object},
};
use serde_json::json;

use super::{
    Options,
    exit::{Exit, Fault},
    output::{self, Format},
    rows::Printer,
    upstream::{Route, Upstream},
};
use crate::{
    api::{
        ServiceId, condition,
        execution::{ExecutionStatus, Phase, SparkExecution},
        progress::{Job, Tasks},
    },
    connect::table::Table,
};

#[derive(clap::Args)]
pub struct Logs {
    /// The name of an application's SparkExecution.
    id: String,
    /// Wait for it to start, and print its log until it ends.
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    route: Route,
}

async fn open(name: &str, options: &Options) -> anyhow::Result<(Api<SparkExecution>, ServiceId)> {
    let client = Client::try_from(options.config().await?)?;
    Ok((Api::default_namespaced(client.clone()), ServiceId::new(name, client.default_namespace())))
}

fn path(id: &ServiceId, part: &str) -> String {
    format!("namespaces/{}/executions/{}/{part}", id.namespace, id.name)
}

/// Shows what it waits for, until its status is as wanted.
async fn until(
    api: Api<SparkExecution>,
    id: &ServiceId,
    wanted: impl Fn(&ExecutionStatus) -> bool,
) -> anyhow::Result<SparkExecution> {
    let (spinner, mut states) = (output::spinner(), pin!(watch_object(api, &id.name).default_backoff()));
    loop {
        match states.next().await {
            Some(Ok(Some(execution))) => {
                let Some(status) = &execution.status else { continue };
                if wanted(status) {
                    return Ok(execution);
                }
                let ready = condition::find(&status.conditions, "Ready").map_or("", |ready| &ready.message);
                spinner.set_message(format!("{}: {}", id.name, output::plain(ready)));
            }
            Some(Err(error)) if !matches!(&error, kube::runtime::watcher::Error::InitialListFailed(it) if crate::k8s::refusal(it).is_some()) => {
                spinner.set_message(output::plain(&error.to_string()))
            }
            Some(Err(error)) => return Err(error.into()),
            Some(Ok(None)) | None => {
                bail!(Fault(Exit::NotFound, format!("there is no execution {} in namespace {}", id.name, id.namespace)))
            }
        }
    }
}

/// Prints its result or the end of its log, and gives its outcome as an exit code.
pub async fn wait(
    api: Api<SparkExecution>,
    id: &ServiceId,
    route: Route,
    options: Options,
) -> anyhow::Result<ExitCode> {
    eprintln!("Waiting for {0}. It goes on if you leave; `rekindle cancel {0}` stops it.", id.name);
    let (execution, format) = (until(api, id, ExecutionStatus::has_ended).await?, options.output);
    let status = execution.status.clone().unwrap_or_default();
    match (format, &status.log) {
        (Format::Json, _) => output::print(format_args!("{:#}", json!(execution)))?,
        (_, Some(log)) => output::print(output::lines(log.trim_end()))?,
        _ => match Upstream::new(options, route).json::<Option<Table>>(&path(id, "result")).await {
            Ok(result) => result.map(|table| print_preview(format, table)).transpose().map(drop)?,
            Err(error) => eprintln!("Its result cannot be shown: {}", output::explain(&error)),
        },
    }
    let phase = status.phase.unwrap_or(Phase::Unknown);
    let error = status.error.map(|error| format!(" {}", output::lines(&error.message))).unwrap_or_default();
    eprintln!("{}: {phase}.{error}", id.name);
    let code = status.exit_code.and_then(|code| u8::try_from(code).ok()).filter(|code| *code != 0).unwrap_or(1);
    Ok(if phase == Phase::Succeeded { ExitCode::SUCCESS } else { code.into() })
}

fn print_preview(format: Format, table: Table) -> anyhow::Result<()> {
    let cut = (!table.is_whole()).then_some(table.rows.len());
    Printer::new(format, table).finish()?;
    cut.inspect(|rows| eprintln!("The preview has only the first {rows} rows."));
    Ok(())
}

pub async fn cancel(name: &str, options: &Options) -> anyhow::Result<()> {
    let (api, id) = open(name, options).await?;
    if !api.get(name).await?.status.is_some_and(|status| status.has_ended()) {
        api.patch(name, &PatchParams::default(), &Patch::Merge(json!({"spec": {"cancel": true}}))).await?;
    }
    let status = until(api, &id, ExecutionStatus::has_ended).await?.status.unwrap_or_default();
    output::print(format_args!("{name}: {}", status.phase.unwrap_or(Phase::Unknown)))
}

pub async fn logs(Logs { id: name, follow, route }: Logs, options: Options) -> anyhow::Result<()> {
    let (api, id) = open(&name, &options).await?;
    if api.get(&name).await?.spec.application.is_none() {
        bail!(
            "only an application has a log of its own; `rekindle executions {name}` shows this one's result or error"
        );
    }
    if follow {
        until(api, &id, |status| status.phase.is_some_and(|phase| phase != Phase::Pending)).await?;
    }
    let upstream = Upstream::new(options, route);
    let mut log = upstream.get(&path(&id, if follow { "log?follow" } else { "log" })).await?;
    while let Some(frame) = log.frame().await {
        match std::io::stdout().write_all(&frame?.into_data().unwrap_or_default()) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(())
}

pub async fn show(name: &str, route: Route, options: Options) -> anyhow::Result<()> {
    let ((api, id), format) = (open(name, &options).await?, options.output);
    let (upstream, screen) = (Upstream::new(options, route), output::spinner());
    screen.set_style(indicatif::ProgressStyle::with_template("{msg}")?);
    let (execution, jobs) = loop {
        let execution = api.get(name).await?;
        let jobs = upstream.json::<Option<Vec<Job>>>(&path(&id, "jobs")).await.unwrap_or_default();
        if format != Format::Table
            || !std::io::stdout().is_terminal()
            || execution.status.as_ref().is_some_and(ExecutionStatus::has_ended)
        {
            break (execution, jobs);
        }
        screen.set_message(account(&execution, jobs.as_deref()));
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    screen.finish_and_clear();
    let has_result = execution.spec.sql.is_some() || execution.spec.maintenance.is_some();
    let result = if has_result { upstream.json::<Option<Table>>(&path(&id, "result")).await } else { Ok(None) };
    let result =
        result.inspect_err(|error| eprintln!("Its result cannot be shown: {}", output::explain(error))).ok().flatten();
    match format {
        Format::Json => {
            return output::print(format_args!(
                "{:#}",
                json!({"execution": execution, "jobs": jobs, "result": result})
            ));
        }
        Format::Table => output::print(account(&execution, jobs.as_deref()))?,
        Format::Csv => {}
    }
    result.map_or(Ok(()), |table| print_preview(format, table))
}

fn account(SparkExecution { metadata, spec, status }: &SparkExecution, jobs: Option<&[Job]>) -> String {
    let status = status.clone().unwrap_or_default();
    let text = spec.observed.as_ref().map(|it| it.query.clone()).or(status.summary.clone());
    let waiting = condition::find(&status.conditions, "Reconciling").map(|it| it.message.clone());
    let facts = [
        ("ID", metadata.name.clone()),
        ("Phase", Some(status.phase.unwrap_or(Phase::Pending).to_string())),
        ("Now", waiting),
        ("Cluster", spec.cluster().map(String::from)),
        ("Started by", spec.started_by.clone()),
        ("Origin", spec.origin.clone()),
        ("Submitted", status.submit_time.map(output::local_time)),
        ("Queued", status.queue_seconds.map(output::seconds)),
        ("Ran", status.run_seconds.map(output::seconds)),
        ("Attempt", status.attempt.map(|it| it.number).filter(|number| *number > 1).map(|it| it.to_string())),
        ("Rows", status.rows.map(|rows| rows.to_string())),
        ("Exit code", status.exit_code.map(|code| code.to_string())),
        ("Tasks", status.progress.map(|it| format!("{} of {} done, in {} stages", it.tasks_done, it.tasks, it.stages))),
        ("Upkeep", status.maintenance.map(|counts| json!(counts).to_string())),
        ("History", status.history_url),
        ("Query", text),
        ("Error", status.error.map(|error| error.message)),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<12}{}\n", output::lines(&value?))));
    let detail = match jobs.filter(|jobs| !jobs.is_empty()) {
        Some(jobs) => breakdown(jobs) + "\n",
        None if status.start_time.is_some() => {
            "Its jobs and stages are missing: it has none, or Spark no longer has them.\n".into()
        }
        None => String::new(),
    };
    format!("{}\n{detail}", facts.collect::<String>())
}

fn breakdown(jobs: &[Job]) -> String {
    let row = |job: String, stage: String, status: Option<&String>, tasks: Option<Tasks>| {
        let counts = tasks.map_or([None; 4], |it| [it.total, it.done, it.running, it.failed].map(Some));
        let counts = counts.map(|count| count.map_or("-".into(), |count| count.to_string()));
        [job, stage, status.map_or("missing".into(), |status| status.to_lowercase())].into_iter().chain(counts)
    };
    let rows = jobs.iter().flat_map(|job| {
        let stages =
            job.stages.iter().map(|stage| row(String::new(), stage.id.to_string(), stage.status.as_ref(), stage.tasks));
        [row(job.id.to_string(), String::new(), Some(&job.status), Some(job.tasks))].into_iter().chain(stages)
    });
    output::table(["JOB", "STAGE", "STATUS", "TASKS", "DONE", "RUNNING", "FAILED"], rows)
}
