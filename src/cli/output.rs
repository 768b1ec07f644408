//! What the CLI prints.

use std::{
    io::{ErrorKind, Write},
    time::Duration,
};

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    api::time::{Span, Time},
    connect::csv,
};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// Prints a line. A reader that has had enough, such as `head`, is no error.
pub fn print(line: impl std::fmt::Display) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Text from the cluster, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The same for text of several lines.
pub fn lines(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ")
}

/// Columns as kubectl sets them.
pub fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
) -> String {
    let mut table = Table::new();
    let rows = rows.into_iter().map(|row| row.into_iter().map(|cell| plain(&cell)));
    table.load_style(presets::NOTHING).set_header(header.into_iter().map(plain)).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table.trim_fmt()
}

/// The same, or CSV.
pub fn grid<'a>(
    format: Format,
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
) -> String {
    match format {
        Format::Csv => rows.into_iter().fold(csv::line(header), |all, row| all + "\n" + &csv::line_of_texts(row)),
        _ => table(header, rows),
    }
}

pub fn local_time(time: Time) -> String {
    time.with_timezone(&chrono::Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 60.0 {
        format!("{seconds:.2}s")
    } else {
        Span::rounded(Duration::from_secs(seconds as u64)).to_string()
    }
}

/// It shows only in a terminal, and goes when it is dropped.
pub fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.set_style(ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("it is well formed"));
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// An error and its causes, each once, with the API server's own words for a refusal.
pub fn explain(error: &anyhow::Error) -> String {
    let mut parts: Vec<String> = Vec::new();
    for cause in error.chain() {
        if let Some(kube::Error::Api(status)) = cause.downcast_ref() {
            let unknown_kind =
                status.code == 404 && status.details.as_ref().is_none_or(|details| details.name.is_empty());
            parts.push(if unknown_kind {
                "Rekindle is not installed on this Kubernetes cluster".into()
            } else {
                status.message.clone()
            });
            break;
        }
        let text = cause.to_string();
        if !parts.last().is_some_and(|last| last.contains(&text)) {
            parts.push(text);
        }
    }
    lines(&parts.join(": "))
}
