//! Spark's event log, which is all that is left of its UI once the driver has gone.

use super::{Launch, connectors};
use crate::api::{Invalid, runtime::EventLog};

/// An object store has none of a file until it is closed, which Spark does as it stops.
const TIME_TO_CLOSE: i64 = 30;

impl Launch {
    pub(super) fn add_event_log(&mut self, log: &EventLog) -> Result<(), Invalid> {
        let dir = match (&log.volume_claim_name, log.dir.as_deref().map(str::trim)) {
            (None, None) => return Ok(()),
            (Some(_), Some(folder)) if folder.contains(':') || folder.contains("..") => {
                return Err(Invalid::new("dir", "with volumeClaimName, it must be a folder on that volume"));
            }
            (Some(claim), folder) => {
                let volume = self.mount_claim(claim, false);
                self.folders.push(format!("{volume}/{}", folder.unwrap_or("events").trim_matches('/')));
                self.folders.last().cloned().unwrap_or_default()
            }
            (None, Some(url)) => self.use_storage("dir", url).map(|()| url.to_owned())?,
        };
        self.suggest("spark.eventLog.enabled", "true");
        self.suggest("spark.eventLog.dir", &dir);
        self.driver.template.spec.termination_grace_period_seconds.get_or_insert(TIME_TO_CLOSE);
        self.history_server = log.history_server.as_ref().map(|url| url.trim_end_matches('/').into());
        Ok(())
    }

    /// Adds the connector that a URL needs, and refuses a place that would go with its pod.
    pub(super) fn use_storage(&mut self, field: &str, url: &str) -> Result<(), Invalid> {
        self.connectors.extend(connectors::of_url(url));
        let problem = "is on a pod's own disk, which is lost in sleep; use object storage or a volume";
        if self.profile().is_pod_local(url) { Err(Invalid::new(field, problem)) } else { Ok(()) }
    }
}
