//! The generated CA, which signs a certificate for whichever name a client asks for.
//!
//! Clients that route by host name call the gateway `<cluster>.<namespace>.…`, which no wildcard covers. Signing on
//! demand gives nothing away, since the key stays here.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use chrono::TimeDelta;
use moka::sync::Cache;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{
    pki_types::PrivateKeyDer,
    server::{ClientHello, ResolvesServerCert},
    sign::{CertifiedKey, SigningKey},
};

use crate::api::time::{self, Time};

const LIFETIME: TimeDelta = TimeDelta::days(3650);
const RENEW_WITH: TimeDelta = TimeDelta::days(1095);

/// A CA's certificate and key, as PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    /// A new CA, or a renewal of `old` if that is near its end; `None` if it will do. A renewal keeps the key and the
    /// name, so a client's copy of the old certificate works for as long as that is valid.
    pub fn renewed(old: Option<&Self>, now: Time) -> anyhow::Result<Option<Self>> {
        if let Some(old) = old {
            let (_, pem) = x509_parser::pem::parse_x509_pem(old.certificate.as_bytes())?;
            if pem.parse_x509()?.validity().not_after.timestamp() > (now + RENEW_WITH).timestamp() {
                return Ok(None);
            }
        }
        let key = old.map_or_else(KeyPair::generate, |old| KeyPair::from_pem(&old.key))?;
        let mut params = params("Rekindle gateway CA", Vec::new(), now, LIFETIME)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Some(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() }))
    }
}

fn params(name: &str, hosts: Vec<String>, now: Time, lifetime: TimeDelta) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(fastrand::u64(1..).into());
    // A day of slack for clocks that differ.
    params.not_before = SystemTime::from(now - TimeDelta::days(1)).into();
    params.not_after = SystemTime::from(now + lifetime).into();
    Ok(params)
}

pub struct Signer {
    issuer: Issuer<'static, KeyPair>,
    key: KeyPair,
    signing_key: Arc<dyn SigningKey>,
    /// Names and addresses on every certificate, for clients that ask for none.
    hosts: Vec<String>,
    /// By the name that was asked for. A browser that was told to accept a certificate must get the same one again.
    signed: Cache<Option<String>, Arc<CertifiedKey>>,
}

impl Signer {
    pub fn new(authority: &Pair, hosts: Vec<String>) -> anyhow::Result<Self> {
        let key = KeyPair::generate()?;
        let der = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let signer = Self {
            issuer: Issuer::from_ca_cert_pem(&authority.certificate, KeyPair::from_pem(&authority.key)?)?,
            signing_key: rustls::crypto::ring::sign::any_supported_type(&der)?,
            key,
            hosts,
            signed: Cache::builder().max_capacity(1000).time_to_live(Duration::from_hours(24)).build(),
        };
        signer.sign(None).context("tls.hosts holds something that is no host name or address")?;
        Ok(signer)
    }

    fn sign(&self, name: Option<&str>) -> anyhow::Result<CertifiedKey> {
        let hosts = name.map(String::from).into_iter().chain(self.hosts.iter().cloned()).collect();
        let mut params = params("Rekindle gateway", hosts, time::now(), TimeDelta::days(7))?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        Ok(CertifiedKey::new(vec![params.signed_by(&self.key, &self.issuer)?.into()], self.signing_key.clone()))
    }
}

impl std::fmt::Debug for Signer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Signer")
    }
}

impl ResolvesServerCert for Signer {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let name = hello.server_name();
        self.signed.optionally_get_with(name.map(String::from), || self.sign(name).ok().map(Arc::new))
    }
}

#[cfg(test)]
mod tests {
    use rustls::{
        RootCertStore,
        client::{WebPkiServerVerifier, danger::ServerCertVerifier},
        pki_types::{CertificateDer, UnixTime, pem::PemObject},
    };

    use super::*;

    #[test]
    fn a_renewed_authority_is_trusted_by_those_who_hold_the_old_one() {
        let now = time::now();
        let old = Pair::renewed(None, now - LIFETIME + TimeDelta::days(30)).unwrap().unwrap();
        let new = Pair::renewed(Some(&old), now).unwrap().expect("thirty days from its end, it is renewed");
        assert!(Pair::renewed(Some(&new), now).unwrap().is_none());

        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(old.certificate.as_bytes()).unwrap()).unwrap();
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), crate::access::tls::provider()).build().unwrap();
        let leaf = Signer::new(&new, vec!["10.0.0.1".into()]).unwrap().sign(Some("etl.team-a.svc")).unwrap();
        let valid_for = |host: &'static str| {
            verifier.verify_server_cert(&leaf.cert[0], &[], &host.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert_eq!(["etl.team-a.svc", "10.0.0.1", "other.example"].map(valid_for), [true, true, false]);
    }
}
