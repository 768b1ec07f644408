"""Bad input is refused at apply where a schema can tell, and otherwise stalls only its own cluster."""

import pytest

from harness import kube, release
from harness.kube import ROOT
from harness.raw import Client
from harness.team import manifest


def try_apply(team, spec, name="etl"):
    kube.checked(
        kube.api().post(kube.path(team.name, "sparkclusters"), json=manifest(name, spec), params={"dryRun": "All"})
    )


def test_what_the_schema_accepts_and_refuses(team):
    def memory(value):
        return {"runtime": {"driver": {"memory": value}}}

    for spec in [{}, *map(memory, ["4g", "4G", "4Gi", "512m", "1.5g"])]:
        try_apply(team, spec)
    for duration in ["90s", "1h30m", "1d", "never"]:
        try_apply(team, {"idleTimeout": duration})
    for spec, words in [
        (memory(4096), "driver.memory.*with a unit"),
        (memory("4096"), "driver.memory.*with a unit"),
        (memory("256m"), "driver.memory.*at least 512m"),
        (memory("0.25Gi"), "driver.memory.*at least 512m"),
        ({"idleTimeout": "0"}, "idleTimeout.*above zero"),
        ({"idleTimeout": 0}, "idleTimeout"),
        ({"wakeTimeout": "-5m"}, "wakeTimeout.*above zero"),
        ({"state": "running"}, "state.*Hibernated"),
        ({"runtime": {"executors": {"min": 3, "max": 2}}}, "executors.*min must not be above max"),
        ({"runtime": {"executors": {"max": "many"}}}, "executors.max.*auto"),
        ({"runtime": {"catalogs": [{"name": "lake"}]}}, "catalogs.0.*one of iceberg"),
        ({"runtime": {"catalogs": [{"name": "lake", "delta": {}}]}}, "catalogs.0.*spark_catalog"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            try_apply(team, spec)
    for name in ["a.b", "n" * 64]:
        with pytest.raises(RuntimeError, match="63 characters and no dot"):
            try_apply(team, {}, name)


def test_awkward_names_and_sizes_work(team):
    clusters = [team.stub(name, runtime={"driver": {"cores": 0.02}}) for name in ["1a", "n" * 63, "n" * 62 + "m"]]
    assert len({Client(cluster).sql("select")["pod"] for cluster in clusters}) == 3
    assert clusters[1].until("Running").driver["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "20m"
    clusters[1].record("select", "Succeeded")


def test_a_bad_cluster_names_its_field_and_affects_no_other(team):
    bad = {
        "spec.runtime.sparkConf[spark.master]: set runtime.executors.max": {
            "runtime": {"sparkConf": {"spark.master": "x"}}
        },
        "spec.runtime.driver.cores": {"runtime": {"driver": {"cores": "two"}}},
        "spec.runtime.sparkConf.spark.x: must be a string": {"runtime": {"sparkConf": {"spark.x": ["a"]}}},
        "spec.keepRunning[0].timeZone": {"keepRunning": [{"schedule": "0 8 * * *", "duration": "1h", "timeZone": "X"}]},
    }
    clusters = {field: team.stub(f"bad-{index}", **spec) for index, (field, spec) in enumerate(bad.items())}
    for field, cluster in clusters.items():
        assert cluster.message("Stalled", "InvalidSpec").startswith(field)
        assert not cluster.condition("Reconciling") and cluster.status["observedGeneration"] == 1
    assert "InvalidSpec" in release.cli("status", "-n", team.name)

    good = team.stub("good", idleTimeout="1h").until("Running")
    # A spec that turns bad leaves its driver serving, and can still be put to sleep.
    good.set(runtime={"driver": {"cores": {"not": "a number"}}}).message("Stalled", "InvalidSpec")
    assert Client(good).sql("select")
    good.set(state="Hibernated").until("Hibernated")


def test_every_example_is_valid(team):
    kube.kubectl(
        "apply", "--dry-run=server", "-n", team.name, "-f", str(ROOT / "examples"), "-f", str(ROOT / "examples/runs")
    )
    kube.kubectl("apply", "--dry-run=server", "-f", str(ROOT / "crds"))
