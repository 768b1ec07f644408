//! Spark Connect on the wire: frames, fields and errors.
//!
//! Plans stay bytes. They nest deeper than a generated decoder allows, and newer clients send fields that no schema
//! here knows, so this module reads the few fields that matter and leaves the rest alone.

pub mod build;
pub mod csv;
mod error;
pub mod frame;
pub mod plan;
mod request;
pub mod response;
mod rpc;
pub mod table;
pub mod wire;

pub use error::{Error, ErrorClass, failure_of, is_not_found, success, with_hint};
pub use request::{Request, Upstream};
pub use rpc::Rpc;

/// The largest message that Spark accepts by default.
pub const MAX_MESSAGE: usize = 128 << 20;

#[cfg(test)]
mod tests;
