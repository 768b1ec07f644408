//! The operator's settings, which the chart renders from its values.

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;

use super::scrape::MetricSettings;
use crate::{
    access::TlsSettings,
    api::{self, runtime::Runtime},
    console::ConsoleSettings,
    gateway::Limits,
    records::RecordSettings,
    sessions::SessionSettings,
    spark::{Defaults, Installation, Launch},
};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub release: Installation,
    /// All of them if it is empty.
    pub watch_namespaces: Vec<String>,
    pub defaults: Defaults,
    pub tls: TlsSettings,
    pub console: ConsoleSettings,
    pub limits: Limits,
    pub records: RecordSettings,
    pub sessions: SessionSettings,
    pub metrics: MetricSettings,
}

impl Settings {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let settings: Self = api::decode("values", &serde_json::from_str(&text)?)?;
        Launch::new(&Runtime::default(), &settings.defaults).context("the Helm value defaults.runtime cannot work")?;
        Ok(settings)
    }
}
