//! Takes connections on every replica. The leader serves them, a standby forwards their bytes to it, and both hold
//! them while there is none.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, watch},
};
use tower::BoxError;

use super::term::Term;
use crate::{connect::frame, driver::tune_socket};

const HOLD_FOR: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Between attempts to reach a leader that refuses.
const RETRY_AFTER: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub enum Destination {
    #[default]
    Nowhere,
    Here(Arc<Term>),
    There(IpAddr),
}

/// On IPv6 and IPv4 at once, or on IPv4 where there is no IPv6.
pub async fn listen(port: u16) -> std::io::Result<TcpListener> {
    let addresses = [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))];
    TcpListener::bind(&addresses[..]).await
}

/// Takes up to `most` connections at once, and closes any more.
pub async fn accept(listener: TcpListener, most: usize, destination: watch::Receiver<Destination>) {
    let room = Arc::new(Semaphore::new(most));
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => {
                let Ok(place) = room.clone().try_acquire_owned() else { continue };
                let destination = destination.clone();
                tokio::spawn(async move {
                    if let Err(error) = serve(socket, destination).await {
                        tracing::debug!(%peer, %error, "a connection ended");
                    }
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
}

async fn serve(mut socket: TcpStream, mut destination: watch::Receiver<Destination>) -> Result<(), BoxError> {
    tune_socket(&socket)?;
    let (port, held) = (socket.local_addr()?.port(), tokio::time::Instant::now());
    while held.elapsed() < HOLD_FOR {
        let current = destination.borrow_and_update().clone();
        match current {
            Destination::Here(term) => return Box::pin(term.serve(port, socket)).await,
            Destination::There(leader) => {
                if let Ok(Ok(mut onward)) =
                    tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect((leader, port))).await
                {
                    tune_socket(&onward)?;
                    let copy =
                        tokio::io::copy_bidirectional_with_sizes(&mut socket, &mut onward, frame::SMALL, frame::SMALL);
                    // A leader that is frozen or cut off closes nothing, and its clients must move on.
                    let replaced = destination.wait_for(|now| !matches!(now, Destination::There(it) if *it == leader));
                    return tokio::select! { copied = copy => Ok(copied.map(drop)?), _ = replaced => Ok(()) };
                }
            }
            Destination::Nowhere => {}
        }
        let _ = tokio::time::timeout(RETRY_AFTER, destination.changed()).await;
    }
    Err("no replica leads".into())
}
