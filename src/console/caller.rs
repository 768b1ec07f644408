//! Who makes an HTTP request, what they may see, and which requests are not theirs at all.

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    extract::{FromRequestParts, Path, Request},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures::future::try_join_all;
use http::{HeaderValue, StatusCode, header, request::Parts};

use super::Console;
use crate::{
    access::{Access, ClientCertificate, Credential, Identity, Right},
    activity::Cluster,
    api::{Kind, ServiceId},
    connect::{Error, ErrorClass},
};

/// A page runs only its own files, can put no text where it would be read as markup, and cannot be framed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Keeps other sites from using the viewer's sign-in, which a browser or a proxy may add to any request.
pub async fn guard(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let is_foreign = headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
    // A page on another site cannot set a header without asking first, and is never told yes.
    let may_be_forged = !request.method().is_safe() && !headers.contains_key("x-requested-with");
    let mut response = if request.uri().path().starts_with("/api/") && (is_foreign || may_be_forged) {
        let why = "Requests from other sites are refused. A program must send the header X-Requested-With to POST.";
        Refusal(StatusCode::FORBIDDEN, why.into()).into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub struct Refusal(pub StatusCode, pub String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.class {
            ErrorClass::Unauthenticated => StatusCode::UNAUTHORIZED,
            ErrorClass::Forbidden => StatusCode::FORBIDDEN,
            ErrorClass::ClusterStopped => StatusCode::CONFLICT,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.message)
    }
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, format!("Kubernetes cannot be asked just now: {error}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1 + "\n").into_response()
    }
}

/// Someone whom Kubernetes knows.
pub struct Caller {
    access: Arc<Access>,
    pub credential: Credential,
    pub identity: Arc<Identity>,
    /// The object that the path names, if it names one.
    pub object: ServiceId,
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let access = parts.extensions.get::<Arc<Access>>().expect("the router has it").clone();
        let certificate = parts.extensions.get::<Option<ClientCertificate>>().cloned().flatten();
        let passed = ["x-forwarded-access-token", "x-auth-request-access-token"];
        let passed = passed.into_iter().find_map(|name| parts.headers.get(name)?.to_str().ok());
        let passed = passed.map(|token| Credential::Token(token.into()));
        let credential = Credential::of(&parts.headers, None).ok().or(passed);
        let credential = credential.or(certificate.map(Credential::Certificate)).ok_or_else(|| {
            let hint =
                "You are not signed in. Run `rekindle console`, or send a Kubernetes token as Authorization: Bearer.";
            Refusal(StatusCode::UNAUTHORIZED, hint.into())
        })?;
        let Path((namespace, name)) =
            Path::<(String, String)>::from_request_parts(parts, state).await.unwrap_or(Path(Default::default()));
        Ok(Self {
            identity: access.identify(&credential).await?,
            access,
            credential,
            object: ServiceId::new(name, namespace),
        })
    }
}

impl Caller {
    pub async fn needs(&self, right: Right) -> Result<(), Refusal> {
        Ok(self.access.demand(&self.identity, right).await?)
    }

    pub async fn may(&self, right: Right) -> Result<bool, Refusal> {
        Ok(self.access.survey(&self.identity, right).await?)
    }

    /// Those of these namespaces in which they may list a kind.
    pub async fn among(&self, kind: Kind, mut namespaces: BTreeSet<String>) -> Result<BTreeSet<String>, Refusal> {
        if !self.may(Right::List(kind, String::new())).await? {
            let verdicts = namespaces.iter().map(|namespace| self.may(Right::List(kind, namespace.clone())));
            let mut verdicts = try_join_all(verdicts).await?.into_iter();
            namespaces.retain(|_| verdicts.next() == Some(true));
        }
        Ok(namespaces)
    }

    /// The cluster that the path names. Whether it exists is told only to those who have the right.
    pub(super) async fn cluster(
        &self,
        console: &Console,
        right: impl FnOnce(ServiceId) -> Right,
    ) -> Result<Arc<Cluster>, Refusal> {
        let ServiceId { name, namespace } = &self.object;
        self.needs(right(self.object.clone())).await?;
        let missing = || format!("There is no SparkCluster {name} in namespace {namespace}, or it is not served here.");
        console.clusters.get(&self.object).ok_or_else(|| Refusal(StatusCode::NOT_FOUND, missing()))
    }
}
