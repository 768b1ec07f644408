//! Calls to the gateway: Spark Connect for one cluster, and the operator's HTTP API.

use anyhow::bail;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde::de::DeserializeOwned;

use super::{
    exit::{Exit, Fault},
    upstream::Upstream,
};
use crate::{
    api::ServiceId,
    connect::{self, Error, ErrorClass, Rpc, build::Call},
    driver::{self, Body, CallError, Server},
};

pub struct Remote {
    pub id: ServiceId,
    pub upstream: Upstream,
}

impl Remote {
    /// Fails now, and in plain words, for what would otherwise fail inside the client. It does not wake the cluster.
    pub async fn check(&self) -> anyhow::Result<()> {
        let (session, call) = (connect::Upstream::fresh(""), Call::release_session());
        driver::exchange(self, &session, &call, |_| Ok(())).await.map_err(|error| match error {
            CallError::Transport(why) => Fault(Exit::Unreachable, why).into(),
            error => error.into(),
        })
    }

    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, Error> {
        let cluster = HeaderValue::try_from(self.id.to_string()).expect("a service ID is plain text");
        request.headers_mut().insert("cluster", cluster);
        self.upstream.send(request).await
    }
}

impl Server for Remote {
    async fn open(&self, rpc: Rpc, body: Body) -> Result<Response<Incoming>, CallError> {
        let request = Request::post(Uri::from(rpc.path())).header(header::CONTENT_TYPE, "application/grpc");
        let request = request.header("origin", "cli").body(body).expect("the parts are valid");
        self.send(request).await.map_err(|error| match error.class {
            ErrorClass::Unavailable => CallError::Transport(error.message),
            _ => CallError::Spark((&error).into()),
        })
    }
}

impl Upstream {
    /// `path` is under the operator's HTTP API.
    pub async fn get(&self, path: &str) -> anyhow::Result<Incoming> {
        let request = Request::get(format!("/api/v1/{path}")).body(driver::body_of(Vec::new()))?;
        let (head, body) = self.send(request).await.map_err(|it| Fault(Exit::Unreachable, it.message))?.into_parts();
        if !head.status.is_success() {
            let why = String::from_utf8_lossy(&body.collect().await?.to_bytes()).trim().into();
            bail!(Fault(Exit::of_status(head.status.as_u16()), why));
        }
        Ok(body)
    }

    pub async fn json<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_slice(&self.get(path).await?.collect().await?.to_bytes())?)
    }

    pub async fn cluster(&self, id: &ServiceId) -> anyhow::Result<serde_json::Value> {
        self.json(&format!("namespaces/{}/clusters/{}", id.namespace, id.name)).await
    }
}
