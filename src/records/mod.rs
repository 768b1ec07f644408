//! The one writer of the records of clients' queries. Recording never makes a query wait: it only fills a queue.

mod index;
mod queue;
mod record;
mod writer;

use std::{collections::HashMap, sync::Arc, time::Duration};

pub use index::{Index, Summaries, Summary};
use parking_lot::Mutex;
use queue::Queue;
use record::Entry;
pub use record::{Outcome, Query, Record};
use serde::Deserialize;
use tokio::{
    sync::{Notify, Semaphore},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use crate::{activity::Cluster, api::execution::SparkExecution, k8s::Kube};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordSettings {
    /// API writes a second, for all records together.
    pub writes_per_second: u32,
    /// The most finished records that the installation keeps.
    pub max_total: usize,
}

pub struct Recorder {
    kube: Kube,
    /// The time between two writes.
    pace: Duration,
    /// Set off to lift the budget, for a handover.
    hurry: CancellationToken,
    next_write: Mutex<Instant>,
    /// Unfinished records, by namespace and name.
    live: Mutex<HashMap<(String, String), Arc<Entry>>>,
    queue: Mutex<Queue<Arc<Entry>>>,
    queued: Notify,
    writers: Arc<Semaphore>,
}

impl Recorder {
    const WRITERS: u32 = 8;

    pub fn start(kube: Kube, settings: RecordSettings) -> Arc<Self> {
        let recorder = Arc::new(Self {
            kube,
            pace: Duration::from_secs(1) / settings.writes_per_second.max(1),
            hurry: CancellationToken::new(),
            next_write: Mutex::new(Instant::now()),
            live: Mutex::default(),
            queue: Mutex::default(),
            queued: Notify::new(),
            writers: Arc::new(Semaphore::new(Self::WRITERS as usize)),
        });
        tokio::spawn(recorder.clone().write_queued());
        tokio::spawn(recorder.clone().report_slow_queries());
        recorder
    }

    /// Starts the account of a query. Metrics count it; it is `written` to Kubernetes only if that is set.
    pub fn begin(self: &Arc<Self>, cluster: &Arc<Cluster>, query: Query, written: bool) -> Record {
        self.open(Entry::new(cluster.clone(), query, written))
    }

    /// Takes over a record that an earlier leader left unfinished.
    pub fn inherit(self: &Arc<Self>, cluster: Arc<Cluster>, record: SparkExecution) -> Record {
        self.open(Entry::stored(cluster, record))
    }

    fn open(self: &Arc<Self>, entry: Entry) -> Record {
        let entry = Arc::new(entry);
        if entry.written {
            self.live.lock().insert(entry.key(), entry.clone());
        }
        Record::new(self.clone(), entry)
    }

    /// Interrupts the query of this record, if it is running.
    pub fn cancel(&self, key: &(String, String)) {
        self.live.lock().get(key).inspect(|entry| entry.cancel.cancel());
    }

    /// Waits until the write budget allows this many more writes. Up to a second's worth can be saved up.
    pub async fn spend(&self, writes: u32) {
        let turn = {
            let mut next = self.next_write.lock();
            let turn = (*next).max(Instant::now() - Duration::from_secs(1));
            *next = turn + self.pace * writes;
            turn
        };
        self.hurry.run_until_cancelled(tokio::time::sleep_until(turn)).await;
    }
}
