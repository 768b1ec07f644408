//! How to start Spark. Nothing here has a schema default: the installation supplies those.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{
    catalog::{Catalog, Connector},
    units::{Cores, MaxExecutors, Memory, Scalar},
};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runtime {
    /// A Spark image laid out like apache/spark, version 4.0 or later.
    #[schemars(length(min = 1, max = 1024))]
    pub image: Option<String>,
    /// The image's Spark version, such as "4.1.4", where its tag does not say. Put it in quotes.
    pub spark_version: Option<String>,
    /// The account that the driver and executors run as, for workload identity. The default is rekindle-spark, which
    /// Rekindle creates.
    #[schemars(length(min = 1, max = 253))]
    pub service_account_name: Option<String>,
    /// The driver's size and pod.
    pub driver: Option<Process>,
    /// The executors' size, number and pods.
    pub executors: Option<Executors>,
    /// Spark properties. Quote values such as versions and ids, which YAML would read as numbers and alter.
    pub spark_conf: Option<BTreeMap<String, Scalar>>,
    /// Spark properties whose values come from Secrets, read at each start.
    pub spark_conf_from: Option<Vec<ConfSource>>,
    /// Environment variables for the driver and the executors.
    pub env: Option<Vec<EnvVar>>,
    /// Libraries and files that Spark loads at start.
    pub dependencies: Option<Dependencies>,
    /// Where tables live. Rekindle adds the jars and the settings that each needs.
    #[schemars(length(max = 32))]
    pub catalogs: Option<Vec<Catalog>>,
    /// Keeps Spark's event log, from which a History Server shows the UI of a driver that has gone.
    pub event_log: Option<EventLog>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventLog {
    /// A folder that exists, such as s3a://logs/spark. With volumeClaimName, a folder on that volume; the default is
    /// events.
    #[schemars(length(min = 1, max = 1024))]
    pub dir: Option<String>,
    /// A PersistentVolumeClaim to keep it on. It must be ReadWriteMany, or all pods must share a node.
    pub volume_claim_name: Option<String>,
    /// The URL of a History Server that reads that folder. Each execution then links to it.
    #[schemars(length(max = 1024), pattern(r"^https?://\S+$"))]
    pub history_server: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Process {
    /// The CPU that the pod requests, such as 2, 0.5 or 500m. Spark gets this rounded up.
    pub cores: Option<Cores>,
    /// The pod's CPU limit. There is none unless this is set.
    pub core_limit: Option<Cores>,
    /// The JVM heap, such as 512m, 4g or 4Gi. The pod adds the overhead.
    pub memory: Option<Memory>,
    /// Memory beyond the heap, for the JVM itself and for Python, as a share of the heap. It is at least 384 MiB.
    #[schemars(range(min = 0, max = 100))]
    pub memory_overhead_factor: Option<f64>,
    /// A pod template to start from. The container named spark, or else the one with no image, is Spark's.
    #[schemars(default, schema_with = "any_object")]
    pub pod_template: Option<Map<String, Value>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(self.min) || !has(self.max) || type(self.max) != int || self.min <= self.max",
     "message": "min must not be above max"},
    {"rule": "!has(self.initial) || !has(self.max) || type(self.max) != int || self.initial <= self.max",
     "message": "initial must not be above max"},
    {"rule": "!has(self.min) || !has(self.initial) || self.min <= self.initial",
     "message": "initial must not be below min"},
]))]
pub struct Executors {
    #[serde(flatten)]
    pub process: Process,
    /// The fewest executors to keep while the cluster is awake.
    #[schemars(range(min = 0))]
    pub min: Option<i32>,
    /// The number to start with.
    #[schemars(range(min = 0))]
    pub initial: Option<i32>,
    /// The most to scale to. With 0, Spark runs in the driver alone; auto leaves it to the quota and the installation.
    pub max: Option<MaxExecutors>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfSource {
    /// The property to set.
    pub key: String,
    pub secret_key_ref: KeyRef,
}

/// One key of a Secret or ConfigMap in the same namespace.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeyRef {
    pub name: String,
    pub key: String,
    /// Whether to start without it if it is missing.
    pub optional: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvVar {
    pub name: String,
    pub value: Option<Scalar>,
    /// Where the value comes from, as in a pod: secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef.
    #[schemars(default, schema_with = "any_object")]
    pub value_from: Option<Map<String, Value>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dependencies {
    /// Object stores to add the jars for. They use the pod's workload identity, where it has one.
    pub connectors: Option<Vec<Connector>>,
    /// A PersistentVolumeClaim that keeps Maven packages between starts. The default is a catalog's claim, if one has
    /// any; without, each pod fetches them.
    pub cache_claim_name: Option<String>,
    /// Maven packages, as group:artifact:version.
    pub packages: Option<Vec<String>>,
    /// Maven repositories to use in place of Maven Central, such as a mirror.
    pub repositories: Option<Vec<String>>,
    /// Jars, by URL, or as local:///path for one in the image or on a volume.
    pub jars: Option<Vec<String>>,
    /// Python files and zip archives, likewise.
    pub py_files: Option<Vec<String>>,
    /// Files to put in each working directory, likewise.
    pub files: Option<Vec<String>>,
}

/// A schema for a Kubernetes type would pass the size limit of a client-side apply, so the controller checks these.
fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

impl Runtime {
    /// This runtime laid over `base`: maps merge, and lists replace.
    pub fn over(&self, base: &Self) -> Self {
        let mut top = self.to_json();
        let mut merged = base.to_json();
        if self.image.is_some() {
            // The base's version describes the base's image.
            merged["sparkVersion"] = Value::Null;
        }
        overlay(&mut merged, top.take());
        serde_json::from_value(merged).expect("two runtimes merge into a runtime")
    }

    /// Changes when the runtime does. Unset fields leave no trace, so a field added to this type restarts no driver.
    pub fn digest(&self) -> String {
        let mut json = self.to_json();
        json.sort_all_objects();
        uuid::Uuid::new_v5(&uuid::Uuid::nil(), json.to_string().as_bytes()).simple().to_string()
    }

    fn to_json(&self) -> Value {
        serde_json::to_value(self).expect("a runtime is plain data")
    }
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn maps_merge_and_lists_replace() {
        let runtime = |json| from_value::<Runtime>(json).unwrap();
        let base = runtime(json!({"image": "a", "sparkVersion": "4.0.1", "driver": {"cores": 1, "memory": "2g"},
            "sparkConf": {"a": 1, "b": 2}, "dependencies": {"jars": ["x"]}}));
        let top = runtime(json!({"image": "b", "driver": {"cores": 2}, "sparkConf": {"b": true},
            "dependencies": {"jars": ["y"]}}));
        let merged = runtime(json!({"image": "b", "driver": {"cores": 2, "memory": "2g"},
            "sparkConf": {"a": "1", "b": "true"}, "dependencies": {"jars": ["y"]}}));
        assert_eq!(top.over(&base), merged);
    }

    #[test]
    fn the_digest_ignores_spelling() {
        let digest = |json| from_value::<Runtime>(json).unwrap().digest();
        assert_eq!(digest(json!({"driver": {"memory": "1g"}})), digest(json!({"driver": {"memory": "1024Mi"}})));
        assert_ne!(digest(json!({"driver": {"memory": "1g"}})), digest(json!({"driver": {"memory": "2g"}})));
    }
}
