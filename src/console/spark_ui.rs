//! The way to a driver's Spark UI.
//!
//! Any code on the cluster can choose what that serves. So the browser is told to give it an origin of its own, from
//! which it can use neither the console's storage nor its API. No sign-in comes with its requests then, so its links
//! carry a ticket that opens this one driver's UI and nothing else.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use http_body_util::{BodyExt, Limited};
use moka::future::Cache;
use serde_json::{Value, json};
use tower::BoxError;

use super::{Caller, Refusal, Shared};
use crate::{
    access::{Access, Identity, Right},
    api::ServiceId,
    driver::Driver,
};

const SANDBOX: &str =
    "sandbox allow-scripts allow-forms allow-modals allow-popups allow-downloads; frame-ancestors 'none'";
/// Such an origin has no storage, and Spark's scripts fail without one.
const STORAGE: &str = concat!("<head><script>", include_str!("assets/storage.js"), "</script>");
const LARGEST_PAGE: usize = 32 << 20;

#[derive(Clone)]
struct Ticket {
    holder: Arc<Identity>,
    cluster: ServiceId,
    driver_uid: String,
}

#[derive(Clone)]
pub struct Tickets(Cache<String, Ticket>);

impl Default for Tickets {
    fn default() -> Self {
        let lasting = Cache::builder().time_to_idle(Duration::from_mins(30)).time_to_live(Duration::from_hours(8));
        Self(lasting.max_capacity(10_000).build())
    }
}

pub async fn admit(
    State(console): Shared,
    tickets: Extension<Tickets>,
    caller: Caller,
) -> Result<Json<Value>, Refusal> {
    let cluster = caller.cluster(&console, Right::Connect).await?;
    let asleep = || Refusal(StatusCode::CONFLICT, "The cluster is not running, so it has no Spark UI.".into());
    let (driver, key) = (cluster.peek().await.ok_or_else(asleep)?, uuid::Uuid::new_v4().simple().to_string());
    let path = format!("/spark-ui/{key}/jobs/");
    let ticket = Ticket { holder: caller.identity, cluster: cluster.id.clone(), driver_uid: driver.uid.clone() };
    tickets.0.0.insert(key, ticket).await;
    Ok(Json(json!({"path": path})))
}

/// Looking neither wakes the cluster nor keeps it awake.
pub async fn proxy(
    State(console): Shared,
    tickets: Extension<Tickets>,
    access: Extension<Arc<Access>>,
    request: Request,
) -> Result<Response, Refusal> {
    let key = request.uri().path().split('/').nth(2).unwrap_or_default();
    let expired =
        || Refusal(StatusCode::FORBIDDEN, "This link has expired. Open the Spark UI from the console again.".into());
    let ticket = tickets.0.0.get(key).await.ok_or_else(expired)?;
    access.demand(&ticket.holder, Right::Connect(ticket.cluster.clone())).await?;
    if request.method() == Method::OPTIONS {
        // To the browser, the UI's calls to its own API now cross origins.
        let allowed = [header::ACCESS_CONTROL_ALLOW_ORIGIN, header::ACCESS_CONTROL_ALLOW_HEADERS];
        return Ok(allowed.map(|name| (name, "*")).into_response());
    }
    let driver = console.clusters.get(&ticket.cluster).and_then(|cluster| cluster.route());
    let gone = || Refusal(StatusCode::GONE, "This driver has gone, and its Spark UI with it.".into());
    let driver = driver.filter(|driver| driver.uid == ticket.driver_uid).ok_or_else(gone)?;
    let fetched = fetch(&driver, &format!("/spark-ui/{key}"), request).await;
    fetched.map_err(|error| Refusal(StatusCode::BAD_GATEWAY, format!("The driver did not answer: {error}")))
}

/// Only these pass, so no credential or cookie goes in, and none comes out.
fn only(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    names.iter().filter_map(|name| Some((name.clone(), headers.get(name)?.clone()))).collect()
}

async fn fetch(driver: &Driver, prefix: &str, request: Request) -> Result<Response, BoxError> {
    let within = |uri: &Uri| {
        let path = uri.path_and_query().map_or("", |path| path.as_str());
        format!("/{}", path.strip_prefix(prefix).unwrap_or(path).trim_start_matches('/'))
    };
    let mut request = request.map(|body| body.map_err(Into::into).boxed_unsync());
    (*request.uri_mut(), *request.version_mut()) = (within(request.uri()).parse()?, http::Version::HTTP_11);
    *request.headers_mut() = only(request.headers(), &[header::ACCEPT, header::CONTENT_TYPE, header::CONTENT_LENGTH]);
    request.headers_mut().insert("x-forwarded-context", prefix.parse()?);
    let (theirs, body) = driver.ask_ui(request).await?.into_parts();

    let mut headers = only(&theirs.headers, &[header::CONTENT_TYPE, header::CONTENT_DISPOSITION]);
    if let Some(location) = theirs.headers.get(header::LOCATION) {
        headers.insert(header::LOCATION, format!("{prefix}{}", within(&location.to_str()?.parse()?)).parse()?);
    }
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(SANDBOX));
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    let body = if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        let page = Limited::new(body, LARGEST_PAGE).collect().await?.to_bytes();
        Body::from(String::from_utf8_lossy(&page).replacen("<head>", STORAGE, 1))
    } else {
        Body::new(body)
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (theirs.status, headers);
    Ok(response)
}
