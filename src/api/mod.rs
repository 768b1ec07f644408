//! The kinds that users write and read: their fields and validation. No I/O.

pub mod catalog;
pub mod cluster;
pub mod condition;
pub mod crds;
pub mod execution;
pub mod job;
pub mod labels;
pub mod ledger;
pub mod maintenance;
mod owner;
pub mod pool;
pub mod progress;
pub mod request;
pub mod runtime;
pub mod schedule;
mod service_id;
pub mod time;
pub mod units;
pub mod window;

pub use owner::{GROUP, Kind, Owner};
pub use service_id::ServiceId;

use serde::de::DeserializeOwned;

/// The rule and the message for a name that goes into labels and service IDs.
const PLAIN_NAME: (&str, &str) = (
    "self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",
    "metadata.name must have at most 63 characters and no dot, as it goes into labels and the service ID",
);

/// Names an object in the same namespace.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Reference {
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
}

/// A spec that cannot work as written. Only a person can fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// The same fault, seen from the field that holds this one.
    pub fn under(self, parent: &str) -> Self {
        Self { field: format!("{parent}.{}", self.field), ..self }
    }
}

/// Decodes the value of `field`, and on failure names the part of it that is at fault.
pub fn decode<T: DeserializeOwned>(field: &str, value: &serde_json::Value) -> Result<T, Invalid> {
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| unknown = Some(path.to_string().replace("?.", ""));
    let decoded = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note))
        .map_err(|error| Invalid::new(error.path().to_string(), error.inner().to_string()).under(field))?;
    match unknown {
        Some(path) => Err(Invalid::new(path, "no such field; check its spelling and indentation").under(field)),
        None => Ok(decoded),
    }
}

/// Cuts `text` to at most `limit` bytes, marking the cut with an ellipsis.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))])
}
