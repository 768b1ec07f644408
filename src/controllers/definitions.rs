//! Keeps the indexes of clusters and pools in step with what is stored, and gives each its controller.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use kube::{ResourceExt, api::DynamicObject, runtime::watcher::Config};
use serde::{Deserialize, de::DeserializeOwned};

use super::{Context, cluster, idle, pool, pool::Pool};
use crate::{
    activity::{Cluster, Definition},
    api::{
        self, Invalid, Kind, Owner, ServiceId,
        cluster::{ClusterSpec, ClusterStatus, SparkCluster},
        labels,
        pool::{PoolSpec, SparkPool},
        request::Verb,
        runtime::Runtime,
        window::Calendar,
    },
    k8s::{self, Change},
    spark::Launch,
};

type Pools = HashMap<ServiceId, Arc<Pool>>;

/// Resolves once every pool and cluster is in its index.
pub async fn watch(context: &Arc<Context>) {
    let (kube, own) = (&context.kube, context.clone());
    k8s::watch("SparkPool", kube.untyped::<SparkPool>(), Config::default(), move |change| on_pool(&own, change)).await;
    let own = context.clone();
    k8s::watch("SparkCluster", kube.untyped::<SparkCluster>(), Config::default(), move |change| {
        on_cluster(&own, change)
    })
    .await;
}

fn on_cluster(context: &Arc<Context>, change: Change<DynamicObject>) {
    // Held throughout, so that no change to a pool slips between its being read and the cluster's being indexed.
    let (pools, clusters) = (context.pools.lock(), &context.clusters);
    let object = match change.into_living() {
        Ok(object) => object,
        Err(id) => return clusters.remove(&id),
    };
    let id = ServiceId::of(&object.metadata);
    if let Some(known) = clusters.get(&id).filter(|known| Some(&known.uid) == object.metadata.uid.as_ref()) {
        let old = known.definition();
        if (Some(old.generation), old.request.as_ref())
            != (object.metadata.generation, object.annotations().get(labels::REQUEST))
        {
            known.redefine(define_cluster(context, &pools, &object));
        }
        return;
    }
    let status = ClusterStatus::deserialize(&object.data["status"]).unwrap_or_default();
    let cluster = Cluster::new(&object.metadata, define_cluster(context, &pools, &object), status);
    clusters.remove(&id);
    clusters.insert(cluster.clone());
    let (retired, context) = (cluster.retired.clone(), context.clone());
    // Unboxed, each future would take up room once for each wrapper that it is passed through.
    let idle = Box::pin(idle::run(cluster.clone(), context.sessions.clone()));
    tokio::spawn(retired.clone().run_until_cancelled_owned(idle));
    tokio::spawn(retired.run_until_cancelled_owned(Box::pin(cluster::run(context, cluster))));
}

fn on_pool(context: &Arc<Context>, change: Change<DynamicObject>) {
    context.listed_pools.note(&change);
    let mut pools = context.pools.lock();
    let object = change.into_living();
    let id = object.as_ref().map_or_else(Clone::clone, |object| ServiceId::of(&object.metadata));
    let known =
        pools.get(&id).filter(|known| object.as_ref().is_ok_and(|it| it.uid().as_ref() == Some(&known.owner.uid)));
    match (known, object) {
        (Some(known), Ok(object)) => {
            if Some(known.definition.read().generation) == object.metadata.generation {
                return;
            }
            *known.definition.write() = Arc::new(define_pool(context, &object));
            known.reconcile.notify_one();
        }
        (_, object) => {
            if let Some(old) = pools.remove(&id) {
                old.retired.cancel();
                old.metrics.retire();
            }
            if let Ok(object) = object {
                let pool = Pool::new(Owner::new(Kind::SparkPool, &object.metadata), define_pool(context, &object));
                pools.insert(id.clone(), pool.clone());
                let status = Deserialize::deserialize(&object.data["status"]).unwrap_or_default();
                tokio::spawn(pool::run(context.clone(), pool, status));
            }
        }
    }
    for cluster in context.clusters.all() {
        let old = cluster.definition();
        let is_own_fault = old.launch.as_ref().is_err_and(|invalid| invalid.field != POOL_FIELD);
        if old.spec.pool(&cluster.id).as_ref() == Some(&id) && !is_own_fault {
            cluster.redefine(Definition { launch: launch_of_pool(&pools, &id), ..Definition::clone(&old) });
        }
    }
}

const POOL_FIELD: &str = "spec.poolRef.name";

fn launch_of_pool(pools: &Pools, id: &ServiceId) -> Result<Arc<Launch>, Invalid> {
    let ServiceId { name, namespace } = id;
    let missing =
        || Invalid::new(POOL_FIELD, format!("there is no SparkPool {name} in namespace {namespace}; create it"));
    let launch = pools.get(id).ok_or_else(missing)?.definition.read().launch.clone();
    launch.map_err(|invalid| Invalid::new(POOL_FIELD, format!("the SparkPool {name} cannot work. Its {invalid}")))
}

fn define_pool(context: &Context, object: &DynamicObject) -> pool::Definition {
    let (spec, fault) = read_spec::<PoolSpec>(&object.data["spec"]);
    let windows = Calendar::new("spec.windows", &spec.windows);
    let launch = match fault.or(windows.as_ref().err().cloned()) {
        Some(invalid) => Err(invalid),
        None => Launch::new(&spec.runtime, &context.defaults).map(Launch::for_standby).map(Arc::new),
    };
    pool::Definition {
        generation: object.metadata.generation.unwrap_or_default(),
        standby: spec.standby.max(0) as usize,
        windows: windows.ok().filter(|_| !spec.windows.is_empty()),
        launch,
    }
}

fn define_cluster(context: &Context, pools: &Pools, object: &DynamicObject) -> Definition {
    let (mut spec, fault) = read_spec::<ClusterSpec>(&object.data["spec"]);
    let capped = context.defaults.bounds.cap(spec.idle_timeout);
    spec.idle_timeout = capped.unwrap_or(spec.idle_timeout);
    let request = object.annotations().get(labels::REQUEST).cloned();
    let calendar = Calendar::new("spec.keepRunning", &spec.keep_running);
    let bad_request = request.as_ref().filter(|request| Verb::of(request).is_none() || request.len() > 253).map(|_| {
        let problem = "must be start, stop or restart, then a slash and a short token, such as stop/1";
        Invalid::new(format!("metadata.annotations[{}]", labels::REQUEST), problem)
    });
    let fault = fault.or(calendar.as_ref().err().cloned()).or(bad_request);
    let launch = match (fault, spec.pool(&ServiceId::of(&object.metadata))) {
        (Some(invalid), _) => Err(invalid),
        (None, Some(pool)) => launch_of_pool(pools, &pool),
        (None, None) => shared_launch(context, &spec.runtime.clone().unwrap_or_default()),
    };
    Definition {
        generation: object.metadata.generation.unwrap_or_default(),
        request,
        is_capped: capped.is_some(),
        spec,
        calendar: calendar.unwrap_or_default(),
        launch,
    }
}

/// A launch is the largest thing that a sleeping cluster holds, and many have the same runtime.
fn shared_launch(context: &Context, runtime: &Runtime) -> Result<Arc<Launch>, Invalid> {
    let (mut known, digest) = (context.launches.lock(), runtime.digest());
    if let Some(launch) = known.get(&digest).and_then(Weak::upgrade) {
        return Ok(launch);
    }
    let launch = Arc::new(Launch::new(runtime, &context.defaults)?);
    if known.len() == known.capacity() {
        known.retain(|_, launch| launch.strong_count() > 0);
    }
    known.insert(digest, Arc::downgrade(&launch));
    Ok(launch)
}

/// Reads each field that can be read, so that a cluster with one bad field can still be stopped, and still sleeps.
pub(super) fn read_spec<T: DeserializeOwned + Default>(json: &serde_json::Value) -> (T, Option<Invalid>) {
    let mut fields = json.as_object().cloned().unwrap_or_default();
    let mut fault = None;
    fields.retain(|key, value| {
        let read = api::decode::<T>("spec", &serde_json::json!({key: value}));
        read.map_err(|invalid| fault.get_or_insert(invalid)).is_ok()
    });
    (T::deserialize(fields).unwrap_or_default(), fault)
}
