//! Asks a driver's REST API what Spark is running, whether or not a client is attached.

use serde::{Deserialize, de::IgnoredAny};
use tower::BoxError;

use super::Driver;
use crate::api::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub jobs: usize,
    pub streams: usize,
    /// The ids of the Spark Connect operations that are executing, with or without a job.
    pub operations: Vec<String>,
}

impl Work {
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    thread_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Executor {
    id: String,
    add_time: String,
}

impl Driver {
    /// Spark has no endpoint for streams or operations, and a session can turn its stream metrics off. Each of them
    /// has a named thread, though, across all sessions.
    pub async fn work(&self) -> Result<Work, BoxError> {
        let (jobs, threads): (Vec<IgnoredAny>, Vec<Thread>) =
            tokio::try_join!(self.rest("jobs?status=running"), self.rest("executors/driver/threads"))?;
        let named = |prefix| threads.iter().filter_map(move |thread| thread.thread_name.strip_prefix(prefix));
        Ok(Work {
            jobs: jobs.len(),
            streams: named("stream execution thread for").count(),
            operations: named("SparkConnectExecuteThread_opId=").map(String::from).collect(),
        })
    }

    /// Spark's account of each live executor, and of the driver.
    pub async fn executors(&self) -> Result<Vec<serde_json::Value>, BoxError> {
        self.rest("executors").await
    }

    /// When the first executor registered, if one has.
    pub async fn first_executor(&self) -> Result<Option<Time>, BoxError> {
        let executors: Vec<Executor> = self.rest("allexecutors").await?;
        let added = executors.iter().filter(|executor| executor.id != "driver");
        Ok(added.filter_map(|executor| executor.add_time.replace("GMT", "Z").parse().ok()).min())
    }
}
