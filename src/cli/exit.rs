//! Exit codes, by which a script can tell why a command failed. They are those of sysexits.h.

use crate::{connect::ErrorClass, driver::CallError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    NotFound = 66,
    Unreachable = 69,
    TimedOut = 75,
    Denied = 77,
    Interrupted = 130,
}

#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct Fault(pub Exit, pub String);

impl Exit {
    pub fn of_status(code: u16) -> Self {
        match code {
            401 | 403 => Self::Denied,
            404 => Self::NotFound,
            429 | 500.. => Self::Unreachable,
            _ => Self::Failed,
        }
    }

    pub fn of(error: &anyhow::Error) -> Self {
        let of_cause = |cause: &(dyn std::error::Error + 'static)| {
            let of_kubernetes = cause.downcast_ref().map(|error| match error {
                kube::Error::Api(status) => Self::of_status(status.code),
                kube::Error::Auth(_) => Self::Denied,
                _ => Self::Unreachable,
            });
            let of_gateway = cause.downcast_ref().map(|error| {
                let CallError::Spark(failure) = error else { return Self::Unreachable };
                let known = [
                    (ErrorClass::Unauthenticated, Self::Denied),
                    (ErrorClass::Forbidden, Self::Denied),
                    (ErrorClass::ClusterNotFound, Self::NotFound),
                    (ErrorClass::ClusterUnavailable, Self::Unreachable),
                    (ErrorClass::ClusterStopped, Self::Unreachable),
                ];
                known
                    .into_iter()
                    .find(|(class, _)| class.name() == failure.class)
                    .map_or(Self::Failed, |(_, exit)| exit)
            });
            let late = cause.is::<tokio::time::error::Elapsed>().then_some(Self::TimedOut);
            cause.downcast_ref::<Fault>().map(|fault| fault.0).or(of_kubernetes).or(of_gateway).or(late)
        };
        error.chain().find_map(of_cause).unwrap_or(Self::Failed)
    }
}
