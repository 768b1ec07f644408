//! Spark's event log, which is all that is left of its UI once the driver has gone.

use super::Launch;
use crate::api::{Invalid, runtime::EventLog};

/// An object store has none of a file until it is closed, which Spark does as it stops.
const TIME_TO_CLOSE: i64 = 30;

impl Launch {
    pub(super) fn add_event_log(&mut self, log: &EventLog) -> Result<(), Invalid> {
        let dir = match (&log.volume_claim_name, log.dir.as_deref().map(str::trim)) {
            (None, None) => return Ok(()),
            (Some(claim), folder) => self.use_folder("dir", claim, folder.unwrap_or("events"), false)?,
            (None, Some(url)) => self.use_storage("dir", url).map(|()| url.to_owned())?,
        };
        self.suggest("spark.eventLog.enabled", "true");
        self.suggest("spark.eventLog.dir", &dir);
        self.driver.template.spec.termination_grace_period_seconds.get_or_insert(TIME_TO_CLOSE);
        self.history_server = log.history_server.as_ref().map(|url| url.trim_end_matches('/').into());
        Ok(())
    }
}
