//! The SparkExecution kind.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub use super::progress::Progress;
use super::{
    Reference, clip,
    condition::{self, Condition, Finding, Health, Reason},
    maintenance::{Maintained, Maintenance},
    runtime::Runtime,
    time::{self, Span, Time},
    units::Scalar,
};

/// The most bytes of a query, an error or a log that a record holds.
pub const TEXT_LIMIT: usize = 16 * 1024;
/// The most bytes of a program that its execution can carry.
pub const INLINE_LIMIT: usize = 600 * 1024;

fn is_unchanged() -> String {
    let schema = schemars::schema_for!(ExecutionSpec).to_value();
    let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    let same = fields.filter(|field| *field != "cancel").map(|field| {
        let [new, old] = ["self", "oldSelf"].map(|root| format!("{root}.spec.{field}"));
        format!("(has({new}) ? has({old}) && {new} == {old} : !has({old}))")
    });
    same.collect::<Vec<_>>().join(" && ")
}

#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "rekindle.dev",
    version = "v1alpha1",
    kind = "SparkExecution",
    doc = "One query or run: the record of a client's, or one that is declared here and runs once.",
    namespaced,
    status = "ExecutionStatus",
    shortname = "rke",
    category = "rekindle",
    validation = Rule::new(is_unchanged()).message("only spec.cancel may change; to run it again, give it a new name"),
    validation = Rule::new(format!("has(self.spec.observed) || {}", super::PLAIN_NAME.0)).message(super::PLAIN_NAME.1),
    selectable = ".spec.clusterRef.name",
    selectable = ".spec.startedBy",
    selectable = ".spec.origin",
    selectable = ".status.phase",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterRef.name"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Started By", type_ = "string", json_path = ".spec.startedBy"),
    printcolumn(name = "Origin", type_ = "string", json_path = ".spec.origin", priority = 1),
    printcolumn(name = "Queued", type_ = "number", json_path = ".status.queueSeconds", priority = 1),
    printcolumn(name = "Seconds", type_ = "number", json_path = ".status.runSeconds"),
    printcolumn(name = "Rows", type_ = "integer", json_path = ".status.rows"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Query", type_ = "string", json_path = ".status.summary"),
    printcolumn(name = "Error", type_ = "string", json_path = ".status.error.class")
)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "[has(self.observed), has(self.sql), has(self.maintenance), has(self.application)].exists_one(set, set)",
     "message": "set exactly one of sql, maintenance and application"},
    {"rule": "has(self.clusterRef) || has(self.application)", "message": "set clusterRef.name to the cluster to run on"},
    {"rule": "!has(self.runtime) || has(self.application)",
     "message": "only an application has a runtime; SQL and maintenance run in their cluster's"},
]))]
#[serde(rename_all = "camelCase")]
pub struct ExecutionSpec {
    /// The cluster that runs it. An application has a driver of its own, and takes only the runtime from here.
    pub cluster_ref: Option<Reference>,
    /// The Kubernetes user who started it. If you set it, it must be you.
    #[schemars(length(max = 1024))]
    pub started_by: Option<String>,
    /// Where it came from: the ;origin= of a client's URL, its kind of client, or any word of yours.
    #[schemars(length(max = 40), pattern(r"^[A-Za-z0-9._-]+$"))]
    pub origin: Option<String>,
    /// Set this to interrupt it.
    pub cancel: Option<bool>,
    /// How long it may wait, for the queue, its cluster or its pod, before it fails.
    pub start_timeout: Option<Span>,
    /// How long each attempt may run before it is stopped.
    pub run_timeout: Option<Span>,
    /// Without this, it is never run a second time.
    pub retries: Option<Retries>,
    /// How long it is kept after its end. Leave this out if Git holds it, or Git would run it again.
    pub ttl_after_finished: Option<Span>,
    /// Text values. SQL refers to one as :name, and an application's arguments as {{name}}.
    #[schemars(default, schema_with = "texts")]
    pub parameters: Option<BTreeMap<String, Scalar>>,
    /// A client's query, as the gateway saw it. It is never run from here.
    pub observed: Option<Observed>,
    /// SQL to run on the cluster, which it wakes.
    pub sql: Option<Sql>,
    /// Upkeep of Iceberg tables, run on the cluster.
    pub maintenance: Option<Maintenance>,
    /// A Python, Java or Scala program.
    pub application: Option<Application>,
    /// For an application: laid over its cluster's runtime, or the installation's. Maps merge, and lists replace.
    pub runtime: Option<Runtime>,
}

/// A map of untyped values would be hidden from the rule that keeps the spec as it is.
fn texts(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "maxProperties": 100, "additionalProperties": {"x-kubernetes-int-or-string": true}})
}

impl ExecutionSpec {
    pub fn cluster(&self) -> Option<&str> {
        self.cluster_ref.as_ref().map(|cluster| cluster.name.as_str())
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parameters.iter().flatten().map(|(name, value)| (name.as_str(), value.0.as_str()))
    }
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retries {
    /// How many more attempts may follow one that failed, or whose outcome is unknown. Each starts from the beginning.
    #[schemars(range(min = 0, max = 100))]
    pub limit: i32,
    /// The wait before the first of them, 10s by default. It doubles each time, up to an hour.
    pub backoff: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sql {
    /// Statements, with semicolons between. They run in order, in one new session, until one fails.
    #[schemars(length(min = 1, max = 262144))]
    pub text: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    /// A .py file or a jar: a path in the image or on a volume, configmap://NAME/KEY, or a URL such as https:// or
    /// s3a://. With content, only its name.
    #[schemars(length(min = 1, max = 4096))]
    pub file: String,
    /// The file itself, in base64, up to 600 KiB. `rekindle submit` fills this in.
    #[schemars(length(max = 819200))]
    pub content: Option<String>,
    /// For a jar whose manifest names none.
    #[schemars(length(min = 1, max = 1024))]
    pub main_class: Option<String>,
    /// Quote any that YAML would read as a number and alter, such as 1.10 or 007.
    pub args: Option<Vec<Scalar>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Observed {
    /// The SQL text, or a short account of a DataFrame plan, with credentials masked.
    pub query: String,
    /// Whether the query was cut at 16 KiB.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// The client's Spark Connect session.
    pub session_id: String,
    /// The Spark Connect operation that began it.
    pub operation_id: String,
    /// Whether it may change data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub writes: bool,
    /// Whether Spark draws its result as text, as for show(). Its rows are not counted then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drawn: bool,
    /// The tags that the client had set with addTag.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionStatus {
    /// The generation of the spec that this status answers.
    pub observed_generation: Option<i64>,
    /// Unknown means that the outcome cannot be known. It is never a guess.
    pub phase: Option<Phase>,
    /// The start of the query, or what is run, on one line.
    pub summary: Option<String>,
    /// The session's current catalog.
    pub catalog: Option<String>,
    /// The session's current namespace, or database.
    pub namespace: Option<String>,
    /// For a client's query: the Spark Connect operation that runs it.
    pub operation_id: Option<String>,
    /// The page of its driver in the History Server, where the runtime names one.
    pub history_url: Option<String>,
    /// When it arrived.
    pub submit_time: Option<Time>,
    /// When it first reached Spark.
    pub start_time: Option<Time>,
    /// When it ended.
    pub end_time: Option<Time>,
    /// How long it waited: in the queue, and for its cluster or its pod.
    pub queue_seconds: Option<f64>,
    /// How long it ran, from its first start to its end.
    pub run_seconds: Option<f64>,
    /// The rows sent to the client, or those of a declared result if the preview has them all.
    pub rows: Option<i64>,
    /// Spark's last report of its jobs, stages and tasks.
    pub progress: Option<Progress>,
    /// Why it did not succeed, or why the attempt before this one did not.
    pub error: Option<Failure>,
    /// For a declared execution: its latest attempt.
    pub attempt: Option<Attempt>,
    /// That of an application's driver.
    pub exit_code: Option<i32>,
    /// The end of that driver's log.
    pub log: Option<String>,
    /// What maintenance has removed and rewritten.
    pub maintenance: Option<Maintained>,
    /// Ready is true once it has succeeded, and Finished once it has ended in any way. Reconciling and Stalled appear
    /// while true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl ExecutionStatus {
    pub fn has_ended(&self) -> bool {
        self.phase.is_some_and(Phase::is_final)
    }

    pub fn summarise(&mut self, text: &str) {
        const LIMIT: usize = 60;
        let line = text.split_whitespace().take(LIMIT).collect::<Vec<_>>().join(" ");
        self.summary = Some(clip(&line, LIMIT).replace(char::is_control, "\u{fffd}"));
    }

    /// Sets the conditions for its phase. `waiting` says what it waits for, if it has not ended.
    pub fn set_conditions(&mut self, waiting: Option<Finding>, generation: i64) {
        let error = self.error.as_ref().map_or("", |error| &error.message);
        let (health, reason, message) = match self.phase.unwrap_or(Phase::Pending) {
            Phase::Pending => (Health::Reconciling, Reason::Starting, "It is starting."),
            Phase::Running => (Health::Reconciling, Reason::Running, "It is running."),
            Phase::Succeeded => (Health::Ready, Reason::Succeeded, "It has succeeded."),
            Phase::Failed => (Health::Stalled, Reason::Failed, error),
            Phase::Cancelled => (Health::Stalled, Reason::Cancelled, error),
            Phase::Unknown => (Health::Stalled, Reason::Unknown, error),
        };
        let finding = waiting.unwrap_or_else(|| Finding::new(reason, message));
        let finished = Vec::from_iter(self.has_ended().then_some(("Finished", &finding)));
        self.conditions = condition::conditions(health, &finding, &finished, &self.conditions, generation, time::now());
        self.observed_generation = Some(generation);
    }

    /// It has reached Spark.
    pub fn start(&mut self, now: Time) {
        let started = *self.start_time.get_or_insert(now);
        self.phase = Some(Phase::Running);
        self.queue_seconds = self.submit_time.map(|submitted| time::seconds(submitted, started));
    }

    pub fn end(&mut self, phase: Phase, error: Option<Failure>, now: Time) {
        (self.phase, self.error, self.end_time) = (Some(phase), error, Some(now));
        self.run_seconds = self.start_time.map(|started| time::seconds(started, now));
        self.queue_seconds = self.queue_seconds.or(self.submit_time.map(|submitted| time::seconds(submitted, now)));
        self.progress = self.progress.map(Progress::at_rest);
    }
}

/// It is stored before the work that it names begins, so that nothing runs twice.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// From 1.
    pub number: i32,
    /// For a retry: when it is due.
    pub not_before: Option<Time>,
    /// The driver pod that it went to.
    pub driver: Option<String>,
    pub driver_uid: Option<String>,
    pub start_time: Option<Time>,
    /// The statement, or the table and procedure, that it has got to.
    pub step: Option<String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    clap::ValueEnum,
)]
pub enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
    Cancelled,
    Unknown,
}

impl Phase {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// Spark's error class, such as TABLE_OR_VIEW_NOT_FOUND, or one of Rekindle's.
    pub class: String,
    pub message: String,
}

impl Failure {
    /// Says which statement of a script it is about, if there are several.
    pub fn in_statement(self, index: usize, count: usize) -> Self {
        match count {
            1 => self,
            _ => Self { message: format!("In statement {} of {count}: {}", index + 1, self.message), ..self },
        }
    }
}
