//! The status and a few fields of each object of a kind, for showing to people.

use std::collections::BTreeMap;

use kube::api::DynamicObject;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Change;
use crate::api::ServiceId;

pub struct Listing {
    /// Those of the spec that are kept.
    fields: &'static [&'static str],
    objects: Mutex<BTreeMap<ServiceId, Value>>,
}

impl Listing {
    pub fn new(fields: &'static [&'static str]) -> Self {
        Self { fields, objects: Mutex::default() }
    }

    pub fn note(&self, change: &Change<DynamicObject>) {
        match change {
            Change::Deleted { namespace, name, .. } => self.objects.lock().remove(&ServiceId::new(name, namespace)),
            Change::Applied(DynamicObject { metadata, data, .. }) => {
                let mut row = json!({"name": metadata.name, "namespace": metadata.namespace, "status": data["status"]});
                self.fields.iter().for_each(|field| row[field] = data["spec"][field].clone());
                self.objects.lock().insert(ServiceId::of(metadata), row)
            }
        };
    }

    pub fn all(&self) -> BTreeMap<ServiceId, Value> {
        self.objects.lock().clone()
    }
}
