//! HTTP to a driver's UI port, which also serves its REST API.

use std::{net::SocketAddr, time::Duration};

use http::{Request, Response, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tower::BoxError;

use super::{Body, Driver};
use crate::spark::UI_PORT;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BODY: usize = 32 << 20;

impl Driver {
    pub async fn ask_ui(&self, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let address = SocketAddr::new(self.address, UI_PORT);
        request.headers_mut().insert(header::HOST, address.to_string().parse()?);
        request.headers_mut().insert(header::AUTHORIZATION, self.ui_token.clone());
        let exchange = async {
            let socket = TokioIo::new(TcpStream::connect(address).await?);
            let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
            tokio::spawn(connection);
            Ok(sender.send_request(request).await?)
        };
        tokio::time::timeout(TIMEOUT, exchange).await?
    }

    pub(super) async fn rest<T: DeserializeOwned>(&self, path: &str) -> Result<T, BoxError> {
        let request = Request::get(format!("/api/v1/applications/{}/{path}", self.id.id));
        let fetch = async {
            let response = self.ask_ui(request.body(Empty::new().map_err(Into::into).boxed_unsync())?).await?;
            if !response.status().is_success() {
                return Err(format!("{path} answered {}", response.status()).into());
            }
            Ok(serde_json::from_slice(&Limited::new(response.into_body(), MAX_BODY).collect().await?.to_bytes())?)
        };
        tokio::time::timeout(TIMEOUT, fetch).await?
    }
}
