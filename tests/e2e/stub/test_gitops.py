"""What Argo CD and Flux rely on."""

import json
import os
from pathlib import Path

import pytest
import yaml

from harness import kube
from harness.kube import ROOT, eventually, throughout
from harness.raw import Client
from harness.team import STUB, Cluster, Run, manifest, stub_application

SCRIPTS = yaml.safe_load((ROOT / "examples/gitops/argocd-health.yaml").read_text())["data"]
WAITING, WELL, BROKEN = "InProgress Progressing", "Current Healthy", "Failed Degraded"


def judge(objects):
    cases = [
        {"object": it, "script": SCRIPTS[f"resource.customizations.health.rekindle.dev_{it['kind']}"]} for it in objects
    ]
    return kube.run(Path(os.environ["SANDBOX_HOME"], "tools/bin/health"), input=json.dumps(cases)).splitlines()


def test_each_kind_in_each_phase_has_the_health_that_people_expect(team):
    seen = {}

    def capture(name, resource, reason, expected):
        def look():
            found = resource.get()
            is_current = found["status"]["observedGeneration"] == found["metadata"]["generation"]
            return is_current and found["status"].get("conditions", [{}])[0].get("reason") == reason and found

        seen[name] = (eventually(look), expected)

    sql = {"clusterRef": {"name": "etl"}, "sql": {"text": "select"}}
    for kind, spec in {
        "SparkCluster": {},
        "SparkPool": {},
        "SparkExecution": sql,
        "SparkJob": {"template": sql},
    }.items():
        path = kube.path(team.name, f"{kind.lower()}s")
        new = kube.checked(kube.api().post(path, json=manifest("new", spec, kind), params={"dryRun": "All"}))
        seen[f"{kind} with an empty status"] = (new, WAITING)

    slow = {"sparkConf": {"spark.stub.startDelay": 200}}
    capture("pending", team.stub("slow", slow), "Starting", WAITING)
    capture("invalid", team.stub("invalid", {"driver": {"cores": "two"}}), "InvalidSpec", BROKEN)
    capture("unavailable", team.stub("lost", {"image": "sandbox/absent:1"}), "ImagePullFailed", BROKEN)
    cluster = team.stub()
    capture("running", cluster, "Running", WELL)
    capture("run that succeeded", done := cluster.declare("done", sql={"text": "select"}), "Succeeded", WELL)
    capture("run cancelled too late", done.set(cancel=True), "Succeeded", WELL)
    capture("run that failed", cluster.declare("failed", sql={"text": "select fail"}), "Failed", BROKEN)
    capture("run that runs", long := cluster.declare("long", sql={"text": "select sleep 200"}), "Running", WAITING)
    cluster.cli("stop", "--no-wait")
    capture("draining on request", cluster, "Draining", WELL)
    capture("draining by its spec", cluster.set(state="Hibernated"), "Draining", WAITING)
    capture("run that was cancelled", long.set(cancel=True), "Cancelled", BROKEN)
    capture("asleep", cluster, "Hibernated", WELL)
    seen["edited"] = (kube.patch(team.name, "sparkclusters", "etl", {"spec": {"state": "Terminated"}}), WAITING)
    capture("terminated", cluster, "Terminated", WELL)
    capture(
        "run that waits", team.declare("waits", **sql | {"clusterRef": {"name": "absent"}}), "ClusterNotFound", WAITING
    )
    unknown = team.declare("unknown", **stub_application("sleep=200")).until("Running")
    kube.api().delete(
        kube.path(team.name, "pods", unknown.status["attempt"]["driver"]), params={"gracePeriodSeconds": 0}
    )
    capture("run whose outcome is unknown", unknown, "Unknown", BROKEN)
    capture("filling pool", pool := team.pool(runtime=STUB | slow), "Filling", WAITING)
    capture("warm pool", pool.set(runtime={"sparkConf": None}), "Warm", WELL)
    capture("empty pool", pool.set(standby=0), "Empty", WELL)
    capture("invalid pool", pool.set(runtime={"driver": {"cores": "two"}}), "InvalidSpec", BROKEN)
    capture("job", job := team.job(template=sql), "OnDemand", WELL)
    capture("scheduled job", job.set(schedule="0 3 1 1 *"), "Scheduled", WELL)
    capture("suspended job", job.set(suspend=True), "Suspended", WELL)
    capture("invalid job", job.set(schedule="often"), "InvalidSpec", BROKEN)
    verdicts = dict(zip(seen, judge(found for found, _ in seen.values()), strict=True))
    assert verdicts == {name: expected for name, (_, expected) in seen.items()}


@pytest.mark.parametrize("how", [[], ["--server-side"]])
def test_applying_again_shows_no_drift_wakes_nothing_and_runs_nothing_twice(team, tmp_path, how):
    spec = {"runtime": STUB, "records": {"maxCount": 1, "maxAge": "5s"}}
    run = manifest("run", {"clusterRef": {"name": "etl"}, "sql": {"text": "select once"}}, "SparkExecution")
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([run, manifest("etl", spec)]))

    def sync(verb):
        kube.kubectl(verb, *how, "-n", team.name, "-f", str(tmp_path))

    sync("apply")
    cluster, ended = Cluster(team, "etl"), Run(team, "run").ended()
    Client(cluster).sql("select observed")
    cluster.record("observed", "Succeeded")
    eventually(lambda: not cluster.records())
    for verb, phase in [("start", "Running"), ("stop", "Hibernated")]:
        cluster.cli(verb)
        sync("diff"), sync("apply")
        throughout(lambda phase=phase: cluster.phase == phase, 1.5)
    assert (Run(team, "run").status, cluster.status["starts"], cluster.get()["metadata"]["generation"]) == (ended, 1, 1)
