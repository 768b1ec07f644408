//! The objects that a driver pod owns, and that go when it goes.

use std::collections::BTreeMap;

use data_encoding::{BASE64, BASE64URL_NOPAD, HEXLOWER};
use k8s_openapi::api::{
    core::v1::Secret, networking::v1::NetworkPolicy, policy::v1::PodDisruptionBudget, rbac::v1::RoleBinding,
};
use ring::{hmac, rand::SystemRandom};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    CONNECT_PORT, DriverId, Launch, Profile, UI_PORT, conf,
    pod::{EXECUTOR_TEMPLATE, driver_labels, typed},
};
use crate::api::labels;

/// What drivers need to know about the release that starts them.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub namespace: String,
    /// The name of the operator's Service, and the prefix of all else that the chart makes.
    pub name: String,
    /// The ClusterRole that lets a driver manage executors.
    pub driver_role: String,
    pub network_policies: bool,
}

impl Installation {
    /// What the CLI must be told to find it.
    pub fn cli_options(&self) -> String {
        let options = [("namespace", &self.namespace, "rekindle-system"), ("name", &self.name, "rekindle")];
        let unusual = options.into_iter().filter(|(_, value, usual)| value != usual);
        unusual.map(|(option, value, _)| format!(" --operator-{option} {value}")).collect()
    }
}

/// The secrets that close one driver to all but the gateway and its own executors.
#[derive(Clone)]
pub struct Credentials {
    /// Spark Connect demands this.
    pub token: String,
    /// Signs tokens for the UI and the REST API.
    pub ui_key: String,
    /// Authenticates executors.
    rpc_secret: String,
}

impl Credentials {
    pub const TOKEN: &str = "token";
    pub const UI_KEY: &str = "ui-key";
    pub const RPC_SECRET: &str = "rpc-secret";
    /// The same, as Spark reads it from its file.
    pub const RPC_SECRET_ENCODED: &str = "rpc-secret-base64";

    pub fn generate() -> Self {
        let random =
            || ring::rand::generate::<[u8; 32]>(&SystemRandom::new()).expect("the OS gives randomness").expose();
        Self {
            token: HEXLOWER.encode(&random()),
            ui_key: BASE64URL_NOPAD.encode(&random()),
            rpc_secret: HEXLOWER.encode(&random()),
        }
    }

    pub fn of(secret: &Secret) -> Option<Self> {
        let text = |key: &str| String::from_utf8(secret.data.as_ref()?.get(key)?.0.clone()).ok();
        Some(Self { token: text(Self::TOKEN)?, ui_key: text(Self::UI_KEY)?, rpc_secret: text(Self::RPC_SECRET)? })
    }

    /// A signed token that Spark's JWSFilter accepts.
    pub fn ui_token(&self) -> String {
        let [header, claims] =
            [r#"{"alg":"HS256"}"#, r#"{"sub":"rekindle"}"#].map(|json| BASE64URL_NOPAD.encode(json.as_bytes()));
        let key =
            hmac::Key::new(hmac::HMAC_SHA256, &BASE64URL_NOPAD.decode(self.ui_key.as_bytes()).unwrap_or_default());
        let signed = format!("{header}.{claims}");
        format!("{signed}.{}", BASE64URL_NOPAD.encode(hmac::sign(&key, signed.as_bytes()).as_ref()))
    }
}

pub struct Children {
    pub secret: Secret,
    pub budget: PodDisruptionBudget,
    /// Absent where Spark runs in the driver alone.
    pub binding: Option<RoleBinding>,
    pub network_policy: Option<NetworkPolicy>,
}

impl Launch {
    pub fn children(
        &self,
        id: &DriverId,
        pod_uid: &str,
        credentials: &Credentials,
        release: &Installation,
    ) -> Children {
        let metadata = json!({
            "name": id.id,
            "namespace": id.namespace,
            "labels": driver_labels(id),
            "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": id.pod(), "uid": pod_uid}],
        });
        let own_pods = json!({"matchLabels": {labels::DRIVER: id.id}});
        let operator: Value = json!({
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": release.namespace}},
            "podSelector": {"matchLabels": {"app.kubernetes.io/name": "rekindle", "rekindle.dev/release": release.name}},
        });
        let inline = self.program.iter().flat_map(|program| &program.inline);
        let inline: BTreeMap<_, _> = inline.map(|(name, bytes)| (name, BASE64.encode(bytes))).collect();
        Children {
            secret: typed(json!({"metadata": metadata, "immutable": true, "data": inline, "stringData": {
                "launch.sh": include_str!("launch.sh"),
                "ivysettings.xml": self.ivy_settings(),
                "spark.properties": conf::file(&conf::properties(self, id, credentials)),
                EXECUTOR_TEMPLATE: json!(self.executor_pod(id)).to_string(),
                Profile::KEY: json!(self.profile()).to_string(),
                Credentials::TOKEN: credentials.token,
                Credentials::UI_KEY: credentials.ui_key,
                Credentials::RPC_SECRET: credentials.rpc_secret,
                Credentials::RPC_SECRET_ENCODED: BASE64.encode(credentials.rpc_secret.as_bytes()),
            }})),
            budget: typed(json!({"metadata": metadata, "spec": {
                "minAvailable": 1,
                "selector": {"matchLabels": {labels::DRIVER: id.id, labels::BUSY: "true"}},
            }})),
            binding: (!self.is_local()).then(|| {
                typed(json!({
                    "metadata": metadata,
                    "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": release.driver_role},
                    "subjects": [{"kind": "ServiceAccount", "name": self.account, "namespace": id.namespace}],
                }))
            }),
            network_policy: release.network_policies.then(|| {
                typed(json!({"metadata": metadata, "spec": {
                    "podSelector": own_pods,
                    "policyTypes": ["Ingress"],
                    "ingress": [
                        {"from": [{"podSelector": own_pods}]},
                        {"from": [operator], "ports": [{"port": CONNECT_PORT}, {"port": UI_PORT}]},
                    ],
                }}))
            }),
        }
    }
}
