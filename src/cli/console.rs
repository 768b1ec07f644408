//! `rekindle console`: a local port that leads to the console, as the user of the kubeconfig.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Redirect, Response},
    routing::get,
    serve::ListenerExt,
};
use http::{StatusCode, header};
use http_body_util::BodyExt;
use serde_json::{Value, json};

use super::{
    Options,
    key::{self, Key},
    output::{self, Format},
    upstream::{Route, Upstream},
};

/// The page keeps the key and sends it in this header. A cookie would also go to every other local port.
const KEY: &str = "x-rekindle-key";

#[derive(clap::Args)]
pub struct Arguments {
    /// Open it at this cluster: its name, or its service ID.
    cluster: Option<String>,
    /// The local port. The default is any that is free.
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the URL.
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    route: Route,
}

pub async fn run(arguments: Arguments, options: Options) -> anyhow::Result<()> {
    let (config, format) = (options.config().await?, options.output);
    let cluster = arguments.cluster.map(|text| options.cluster(&text, &config)).transpose()?;
    let (upstream, key) = (Upstream::new(options, arguments.route), Key::generate());
    let user = upstream.json::<Value>("clusters").await?["user"].take();
    let listener = key::listen(arguments.port).await?;
    let (origin, query) = (listener.local_addr()?, cluster.map(|id| format!("?cluster={id}")).unwrap_or_default());
    let url = format!("http://{origin}/console/executions{query}#key={}", key.0);

    // Other users can read a browser's arguments, so it is given a path that works once.
    let (once, spent, target) = (format!("/{}", Key::generate().0), Arc::new(AtomicBool::new(false)), url.clone());
    let sign_in = async move || Redirect::to(if spent.swap(true, Ordering::SeqCst) { "/console/" } else { &target });
    let home = get(async || Redirect::to("/console/"));
    let router = Router::new().route(&once, get(sign_in)).route("/", home).fallback(forward);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router.with_state(Arc::new((upstream, key)))).into_future());

    let user = output::plain(user.as_str().unwrap_or_default());
    eprintln!("Signed in as {user}. Keep the URL to yourself. Ctrl-C closes the console.");
    output::print(if format == Format::Json { json!({"url": url}).to_string() } else { url })?;
    if !arguments.no_open
        && let Err(error) = open::that_detached(format!("http://{origin}{once}"))
    {
        eprintln!("No browser could be opened, so open the URL yourself: {error}");
    }
    super::stopped().await;
    Ok(())
}

async fn forward(State(tunnel): State<Arc<(Upstream, Key)>>, mut request: Request) -> Response {
    let (upstream, key) = &*tunnel;
    // The console's files hold no data, and a Spark UI's path has its own ticket.
    let is_open = ["/console/", "/spark-ui/"].iter().any(|prefix| request.uri().path().starts_with(prefix));
    if !key.fits(request.headers_mut().remove(KEY)) && !is_open {
        return (
            StatusCode::UNAUTHORIZED,
            "You are not signed in. Open the whole URL that `rekindle console` printed.\n",
        )
            .into_response();
    }
    request.headers_mut().remove(header::HOST);
    request.headers_mut().remove(header::COOKIE);
    match upstream.send(request.map(|body| body.map_err(Into::into).boxed_unsync())).await {
        Ok(response) => {
            if response.status() == StatusCode::UNAUTHORIZED {
                upstream.log_out().await;
            }
            response.map(Body::new)
        }
        Err(error) => (StatusCode::BAD_GATEWAY, error.message).into_response(),
    }
}
