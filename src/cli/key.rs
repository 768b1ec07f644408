//! Anyone on this machine can reach a local port, so a tunnel serves only those who have its key.

use std::net::Ipv4Addr;

use anyhow::Context;
use http::HeaderValue;
use ring::digest;
use tokio::net::TcpListener;

pub struct Key(pub String);

impl Key {
    pub fn generate() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    /// Digests are compared, so the time that it takes says nothing of the key.
    pub fn fits(&self, given: Option<HeaderValue>) -> bool {
        let hash = |bytes: &[u8]| digest::digest(&digest::SHA256, bytes);
        given.is_some_and(|given| hash(given.as_bytes()).as_ref() == hash(self.0.as_bytes()).as_ref())
    }
}

/// Its URL must name the address and not `localhost`. That is tried as ::1 first, where another user could be
/// listening on the same port.
pub async fn listen(port: u16) -> anyhow::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| format!("cannot listen on port {port}"))
}
