//! One replica of the operator: it stands by, leads once it has the Lease, and hands over when it is told to stop.

mod api;
mod front;
mod scrape;
mod settings;
mod term;
mod web;

use std::{path::PathBuf, pin::pin, time::Duration};

use front::Destination;
use settings::Settings;
use term::Term;
use tokio::sync::watch;
use tracing_subscriber::EnvFilter;

use crate::{
    access::Access,
    k8s::{Election, Kube, Leader, Replica},
    metrics::OPERATOR,
    spark::CONNECT_PORT,
};

const HEALTH_PORT: u16 = 8080;
const HTTPS_PORT: u16 = 8443;
const HTTPS_CONNECTIONS: usize = 256;
/// Services go on sending connections to a pod for a moment after it is told to stop, so it forwards them this long.
const LINGER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file that the chart renders.
    #[arg(long)]
    settings: PathBuf,
    #[command(flatten)]
    replica: Replica,
}

/// Runs until `stop` resolves, or another replica has taken the Lease from this one.
pub async fn run(Arguments { settings, replica }: Arguments, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_env("REKINDLE_LOG").unwrap_or_else(|_| "info".into());
    tracing_subscriber::fmt().json().flatten_event(true).with_env_filter(filter).init();
    let settings = Settings::read(&settings)?;
    let mut config = kube::Config::infer().await?;
    config.default_retry = false;
    let kube = Kube::new(config.try_into()?, &settings.watch_namespaces);

    let destination = watch::Sender::<Destination>::default();
    let health = web::plain(destination.subscribe(), settings.metrics);
    tokio::spawn(axum::serve(front::listen(HEALTH_PORT).await?, health).into_future());
    for (port, most) in [(CONNECT_PORT, settings.limits.connections), (HTTPS_PORT, HTTPS_CONNECTIONS)] {
        tokio::spawn(front::accept(front::listen(port).await?, most, destination.subscribe()));
    }

    let Election { mut leader, fence, resign } = Election::join(kube.clone(), settings.release.clone(), &replica);
    let mut stop = pin!(stop);
    let lead = async {
        follow(&mut leader, &destination, true).await;
        Term::begin(kube.behind(&fence), Access::new(kube.client.clone()), settings, replica).await
    };
    let deposed = || anyhow::anyhow!("another replica has taken the Lease, so this one starts afresh");
    let term = tokio::select! {
        term = lead => Some(term),
        () = resign.cancelled() => return Err(deposed()),
        () = &mut stop => None,
    };
    if let Some(term) = term {
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
        OPERATOR.leader.set(1);
        destination.send_replace(Destination::Here(term.clone()));
        tokio::select! {
            () = resign.cancelled() => return Err(deposed()),
            () = stop => term.end(|| drop(destination.send_replace(Destination::Nowhere))).await,
        }
    }
    resign.cancel();
    let _ = tokio::time::timeout(LINGER, follow(&mut leader, &destination, false)).await;
    Ok(())
}

/// Sends connections to whichever other replica leads, until this one does if it is a `candidate`.
async fn follow(leader: &mut watch::Receiver<Leader>, destination: &watch::Sender<Destination>, candidate: bool) {
    loop {
        let current = *leader.borrow_and_update();
        destination.send_replace(match current {
            Leader::Other(address) => Destination::There(address),
            _ => Destination::Nowhere,
        });
        if candidate && current == Leader::Me {
            return;
        }
        if leader.changed().await.is_err() {
            std::future::pending().await
        }
    }
}
