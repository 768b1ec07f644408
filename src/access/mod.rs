//! Who is calling, and whether they may: TLS, Kubernetes identity and rights.

mod authority;
mod identity;
mod memo;
mod publish;
mod right;
mod tls;

use std::sync::Arc;

use http::{HeaderMap, header};
pub use identity::{ClientCertificate, Identity};
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec},
    authorization::v1::{SubjectAccessReview, SubjectAccessReviewSpec},
};
use kube::{Api, Client, api::PostParams};
use memo::Memo;
pub use publish::{Published, Publisher};
pub use right::Right;
use ring::digest;
pub use tls::{Tls, TlsSettings};

use crate::connect::{Error, ErrorClass};

/// A token made for this audience works here and nowhere else, so it is the safer kind to hand to a client.
const AUDIENCE: &str = "rekindle";

/// What a caller presented. It is kept for the length of a call, so that the call can be checked again.
#[derive(Clone)]
pub enum Credential {
    Token(Arc<str>),
    Certificate(ClientCertificate),
}

impl Credential {
    /// A token wins over a certificate, since one connection can carry the calls of many, as from a proxy.
    pub fn of(headers: &HeaderMap, certificate: Option<&ClientCertificate>) -> Result<Self, Error> {
        let token = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = token.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = token.map(|(_, token)| Self::Token(token.trim().into()));
        token.or_else(|| certificate.cloned().map(Self::Certificate)).ok_or_else(|| {
            Error::new(
                ErrorClass::Unauthenticated,
                "The call has no credentials. Use `rekindle connect`, or add ;token=<a Kubernetes token> to the URL.",
            )
        })
    }
}

pub struct Access {
    client: Client,
    /// By the token's digest, so that the cache holds no credential.
    tokens: Memo<Vec<u8>, Arc<Identity>>,
    rights: Memo<(Arc<Identity>, Right), ()>,
    surveyed: Memo<(Arc<Identity>, Right), bool>,
}

impl Access {
    pub fn new(client: Client) -> Self {
        Self { client, tokens: Memo::default(), rights: Memo::default(), surveyed: Memo::default() }
    }

    /// The caller's identity, if Kubernetes gives them the right. The answer never depends on what exists.
    pub async fn check(&self, credential: &Credential, right: Right) -> Result<Arc<Identity>, Error> {
        let identity = self.identify(credential).await?;
        self.demand(&identity, right).await.map(|()| identity)
    }

    pub async fn identify(&self, credential: &Credential) -> Result<Arc<Identity>, Error> {
        let identity = match credential {
            Credential::Certificate(certificate) => certificate.identity(),
            Credential::Token(token) => {
                let key = digest::digest(&digest::SHA256, token.as_bytes()).as_ref().to_vec();
                self.tokens.get(key, self.review_token(token)).await?
            }
        };
        let refused = "Kubernetes does not accept the credentials. They may have expired.";
        identity.ok_or_else(|| Error::new(ErrorClass::Unauthenticated, refused))
    }

    pub async fn demand(&self, identity: &Arc<Identity>, right: Right) -> Result<(), Error> {
        let allowed = self.rights.get((identity.clone(), right.clone()), self.review_right(identity, &right)).await?;
        allowed
            .ok_or_else(|| Error::new(ErrorClass::Forbidden, format!("{} may not {}.", identity.name, right.explain())))
    }

    /// For choosing what to show. A page asks about many namespaces again and again, so a no lasts as long as a yes.
    pub async fn survey(&self, identity: &Arc<Identity>, right: Right) -> Result<bool, Error> {
        let ask = async { self.review_right(identity, &right).await.map(|allowed| Some(allowed.is_some())) };
        Ok(self.surveyed.get((identity.clone(), right.clone()), ask).await? == Some(true))
    }

    async fn review_token(&self, token: &str) -> kube::Result<Option<Arc<Identity>>> {
        for audiences in [None, Some(vec![AUDIENCE.to_owned()])] {
            let spec = TokenReviewSpec { token: token.into(), audiences };
            let review = TokenReview { spec, ..TokenReview::default() };
            let status =
                Api::<TokenReview>::all(self.client.clone()).create(&PostParams::default(), &review).await?.status;
            if let Some(user) =
                status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user)
            {
                return Ok(Some(Arc::new(user.into())));
            }
        }
        Ok(None)
    }

    async fn review_right(&self, identity: &Identity, right: &Right) -> kube::Result<Option<()>> {
        let spec = SubjectAccessReviewSpec {
            user: Some(identity.name.clone()),
            uid: identity.uid.clone(),
            groups: Some(identity.groups.clone()),
            extra: Some(identity.extra.clone()),
            ..right.question()
        };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let review =
            Api::<SubjectAccessReview>::all(self.client.clone()).create(&PostParams::default(), &review).await?;
        Ok(review.status.is_some_and(|status| status.allowed).then_some(()))
    }
}
