//! The web console: its pages, the API that they and the CLI call, and the way to each Spark UI.

mod caller;
mod catalog;
mod clusters;
mod editor;
mod executions;
mod pages;
mod spark_ui;
mod usage;

use std::sync::Arc;

use axum::{
    Router,
    routing::{any, get, post},
};
pub use caller::{Caller, Refusal, guard};
pub use editor::shown;
use serde::Deserialize;
use tokio::io::DuplexStream;
pub use usage::{ClusterUsage, UserUsage};

use crate::{access::ClientCertificate, activity::Clusters, k8s::Listing, records::Index, spark::Installation};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConsoleSettings {
    /// Empty where there is none.
    pub grafana_url: String,
}

pub struct Console {
    pub settings: ConsoleSettings,
    pub release: Installation,
    pub clusters: Arc<Clusters>,
    pub executions: Arc<Index>,
    pub pools: Arc<Listing>,
    pub jobs: Arc<Listing>,
    /// Opens a connection to the gateway, as if by a client with this certificate.
    pub dial: Box<dyn Fn(Option<ClientCertificate>) -> DuplexStream + Send + Sync>,
}

impl Console {
    pub fn router(self) -> Router {
        let cluster = Router::new()
            .route("/", get(clusters::show))
            .route("/start", post(clusters::start))
            .route("/hibernate", post(clusters::hibernate))
            .route("/timeline", get(usage::timeline))
            .route("/sql", post(editor::run))
            .route("/catalog", post(catalog::browse))
            .route("/spark-ui", post(spark_ui::admit));
        let api = Router::new()
            .route("/clusters", get(clusters::list))
            .route("/overview", get(clusters::overview))
            .route("/executions", get(executions::page))
            .route("/executions.csv", get(executions::export))
            .route("/usage", get(usage::report))
            .nest("/namespaces/{namespace}/clusters/{name}", cluster);
        Router::new()
            .nest("/api/v1", api)
            .route("/spark-ui/{*path}", any(spark_ui::proxy))
            .layer(axum::Extension(spark_ui::Tickets::default()))
            .with_state(Arc::new(self))
            .merge(pages::router())
    }
}

type Shared = axum::extract::State<Arc<Console>>;
