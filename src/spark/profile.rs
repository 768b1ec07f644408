//! What the gateway must know of a driver's setup: which catalogs and paths outlast it.
//!
//! It is stored with the driver, since the cluster's spec may have moved on.

use std::{collections::BTreeSet, path::Path};

use k8s_openapi::api::core::v1::Secret;
use serde::{Deserialize, Serialize};

use super::{DriverId, Launch, sql::Target, template::Template};

const SESSION_CATALOG: &str = "spark_catalog";
/// These wrap Spark's own catalog, and last only if it does.
const WRAPPERS: [&str; 3] = ["DeltaCatalog", "HoodieCatalog", "SparkSessionCatalog"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Namespace {
    pub catalog: String,
    /// As SQL. It is empty at the top of a catalog.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Profile {
    default_catalog: Option<String>,
    /// All but Spark's own.
    catalogs: BTreeSet<String>,
    has_metastore: bool,
    /// Whether a path with no scheme leads off the pod.
    has_remote_default_fs: bool,
    /// Where the driver and the executors alike mount a volume that outlasts them.
    volumes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history_server: Option<String>,
}

impl Launch {
    pub fn profile(&self) -> Profile {
        let conf = |key: &str| self.conf.get(key).map(String::as_str);
        let custom = conf("spark.sql.catalog.spark_catalog")
            .is_some_and(|class| !WRAPPERS.iter().any(|name| class.ends_with(name)));
        let hive = conf("spark.sql.catalogImplementation") == Some("hive")
            && self.conf_keys().any(|key| {
                ["metastore.uris", "ConnectionURL", "client.factory.class"].iter().any(|end| key.ends_with(end))
            });
        let on_executors = lasting_mounts(&self.executor.template);
        Profile {
            default_catalog: conf("spark.sql.defaultCatalog").map(String::from),
            catalogs: self.conf_keys().filter_map(|key| Profile::catalog_of(key)).map(String::from).collect(),
            history_server: self.history_server.clone(),
            has_metastore: custom || hive,
            has_remote_default_fs: conf("spark.hadoop.fs.defaultFS").is_some_and(|url| !url.starts_with("file:")),
            volumes: lasting_mounts(&self.driver.template)
                .into_iter()
                .filter(|path| self.is_local() || on_executors.contains(path))
                .collect(),
        }
    }
}

fn lasting_mounts(template: &Template) -> Vec<String> {
    let lasts = |name: &str| {
        template.spec.volumes.iter().flatten().any(|volume| {
            volume.name == name
                && (volume.persistent_volume_claim.is_some()
                    || volume.nfs.is_some()
                    || volume.csi.is_some()
                    || volume.host_path.is_some())
        })
    };
    let mounts = template.container.volume_mounts.iter().flatten();
    mounts.filter(|mount| lasts(&mount.name)).map(|mount| mount.mount_path.trim_end_matches('/').into()).collect()
}

impl Profile {
    /// Its key in the driver's Secret, which carries the format's version.
    pub const KEY: &str = "profile.v1.json";

    pub fn of(secret: &Secret) -> Option<Self> {
        serde_json::from_slice(&secret.data.as_ref()?.get(Self::KEY)?.0).ok()
    }

    /// The catalog that a property defines, if it defines one.
    pub fn catalog_of(key: &str) -> Option<&str> {
        key.strip_prefix("spark.sql.catalog.").filter(|name| !name.contains('.') && *name != SESSION_CATALOG)
    }

    pub fn catalogs(&self) -> impl Iterator<Item = &str> {
        self.catalogs.iter().map(String::as_str).chain([SESSION_CATALOG])
    }

    pub fn history_url(&self, driver: &DriverId) -> Option<String> {
        Some(format!("{}/history/{}/jobs/", self.history_server.as_ref()?, driver.id))
    }

    /// Where a new session starts.
    pub fn namespace(&self) -> Namespace {
        match self.default_catalog.as_deref().unwrap_or(SESSION_CATALOG) {
            SESSION_CATALOG => Namespace { catalog: SESSION_CATALOG.into(), name: "default".into() },
            other => Namespace { catalog: other.into(), name: String::new() },
        }
    }

    /// Why the next sleep would lose `target`, with the fix; `None` if it would last. `own_catalogs` are those
    /// that the session has defined for itself.
    pub fn why_lost(&self, target: &Target, current_catalog: &str, own_catalogs: &BTreeSet<String>) -> Option<String> {
        let problem = match target {
            Target::Object(kind, name) => {
                let is_catalog = |part: &&String| {
                    part.eq_ignore_ascii_case(SESSION_CATALOG)
                        || self.catalogs.contains(*part)
                        || own_catalogs.contains(*part)
                };
                let catalog =
                    name.first().filter(|_| name.len() > 1).filter(is_catalog).map_or(current_catalog, |part| part);
                (catalog.eq_ignore_ascii_case(SESSION_CATALOG) && !self.has_metastore).then(|| {
                    format!(
                        "The {kind} {} would be in Spark's in-memory catalog, which is lost when the cluster sleeps. \
                         Create it in a catalog from spec.runtime.catalogs",
                        name.join(".")
                    )
                })
            }
            Target::Path(path) => self.is_pod_local(path).then(|| {
                format!(
                    "The path {path} is on a pod's own disk, which is lost when the cluster sleeps. Write to object \
                     storage, to a volume that the driver and executors mount, or to a table in spec.runtime.catalogs"
                )
            }),
        };
        problem.map(|problem| format!("{problem}, or set spec.allowEphemeralData for scratch space."))
    }

    pub(super) fn is_pod_local(&self, url: &str) -> bool {
        let path = match url.split_once(':').filter(|(scheme, _)| !scheme.contains('/')) {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => path,
            Some(_) => return false,
            None if self.has_remote_default_fs || url.starts_with("${") => return false,
            None => url,
        };
        let path = Path::new(path);
        path.iter().any(|part| part == "..") || !self.volumes.iter().any(|volume| path.starts_with(volume))
    }
}
