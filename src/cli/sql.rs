//! `rekindle sql`. It is a client like any other, so its queries are observed.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::{
    Options,
    exit::{Exit, Fault},
    gateway::Remote,
    output::{self, Format},
    rows::Printer,
    upstream::{Route, Upstream},
};
use crate::{
    connect::{self, build::Call, table::Table},
    driver::{self, Script},
    spark::sql,
};

/// A table is for reading, so it shows no more than this unless it is told to.
const TABLE_ROWS: usize = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// A cluster's name, or its service ID.
    cluster: String,
    /// Statements, with semicolons between. The result of the last is printed.
    #[arg(required_unless_present = "file", conflicts_with = "file", allow_hyphen_values = true)]
    query: Option<String>,
    /// Read the statements from this file, or with - from standard input.
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// The text that :NAME stands for.
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = super::pair)]
    parameters: Vec<(String, String)>,
    /// The most rows to fetch. The default is 1000 for a table, and all for CSV and JSON.
    #[arg(long)]
    limit: Option<usize>,
    #[command(flatten)]
    route: Route,
}

pub async fn run(arguments: Arguments, options: Options) -> anyhow::Result<()> {
    let text = match &arguments.file {
        Some(path) if path.as_os_str() == "-" => {
            std::io::read_to_string(std::io::stdin()).context("cannot read standard input as UTF-8")?
        }
        Some(path) => {
            std::fs::read_to_string(path).with_context(|| format!("cannot read {} as UTF-8", path.display()))?
        }
        None => arguments.query.unwrap_or_default(),
    };
    let statements = sql::split(&text);
    if statements.is_empty() || text.contains('\0') {
        bail!("there is no statement to run; if the text is UTF-16, save it as UTF-8");
    }
    let (id, format) = (options.cluster(&arguments.cluster, &options.config().await?)?, options.output);
    let remote = Remote { id, upstream: Upstream::new(options, arguments.route) };
    remote.check().await?;
    let (session, limit) =
        (connect::Upstream::fresh(""), arguments.limit.or((format == Format::Table).then_some(TABLE_ROWS)));
    let (mut printer, waiting) = (Printer::new(format, Table::default()), output::spinner());
    let (statements, parameters, stop) = (&statements, &arguments.parameters, CancellationToken::new());
    let script =
        Script { session: &session, server_id: None, statements, parameters, limit, stop }.run(&remote, |arrow| {
            waiting.finish_and_clear();
            let gone = printer.table.seen as usize - printer.table.rows.len();
            printer.table.add(arrow, limit.map_or(usize::MAX, |limit| limit.saturating_sub(gone)))?;
            printer.flush()
        });
    let ran = tokio::select! {
        ran = script => ran.map_err(anyhow::Error::from),
        never = narrate(&remote, &waiting) => never,
        _ = tokio::signal::ctrl_c() => Err(Fault(Exit::Interrupted, "interrupted".into()).into()),
    };
    waiting.finish_and_clear();
    // That also interrupts whatever it still runs.
    let release = Call::release_session();
    let _ =
        tokio::time::timeout(Duration::from_secs(5), driver::exchange(&remote, &session, &release, |_| Ok(()))).await;
    ran?;
    let cut = limit.filter(|limit| printer.table.seen > *limit as u64);
    printer.finish()?;
    cut.inspect(|limit| eprintln!("Only the first {limit} rows are shown. Raise --limit for more."));
    Ok(())
}

/// Says what the query waits for, in a terminal.
async fn narrate(remote: &Remote, waiting: &ProgressBar) -> anyhow::Result<()> {
    waiting.set_message(format!("Running on {}.", remote.id));
    while !waiting.is_hidden() && !waiting.is_finished() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let Ok(cluster) = remote.upstream.cluster(&remote.id).await else { break };
        waiting.set_message(match cluster["ready"]["message"].as_str().filter(|_| cluster["phase"] != "Running") {
            Some(why) => format!("Waking {}. {}", remote.id, output::plain(why)),
            None => format!("Running on {}, with {} executors.", remote.id, cluster["executors"]),
        });
    }
    std::future::pending().await
}
