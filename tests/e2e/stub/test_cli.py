"""The commands that explain, and how all of them behave in a script."""

import csv
import json
import os
import subprocess
import time

from harness import kube, release
from harness.credentials import write_kubeconfig
from harness.kube import eventually, throughout
from harness.raw import Client


def attempt(team, *arguments):
    done = subprocess.run([release.binary(), "-n", team.name, *arguments], capture_output=True, text=True, check=False)
    assert not {"\x1b", "\r"} & set(done.stdout + done.stderr)
    return done.returncode, done.stdout + done.stderr


def test_doctor_names_the_cause_and_wakes_nothing(team, tmp_path):
    asleep = team.stub("asleep", state="Hibernated").until("Hibernated")
    team.stub("ended", state="Terminated").until("Terminated")
    team.stub("invalid", {"driver": {"cores": "two"}}).until("Unavailable")
    team.stub("large", {"driver": {"cores": 900}}).message("Ready", "DriverUnschedulable")
    team.stub("crashing", {"sparkConf": {"spark.stub.exit": "misconfigured"}}).message("Ready", "DriverCrashed")
    viewer = write_kubeconfig(tmp_path / "config", team.name, {"token": team.account("viewer", "rekindle-viewer")})
    for arguments, code, words in [
        (["asleep"], 0, "It is asleep (cause: Created"),
        (["ended"], 1, "Set spec.state to Running"),
        (["invalid"], 1, "spec.runtime.driver.cores"),
        (["large"], 1, "900 cores"),
        (["crashing"], 1, "misconfigured"),
        (["missing"], 66, "not found"),
        (["asleep", "--kubeconfig", viewer], 77, "rekindle-user"),
        (["asleep", "--operator-namespace", team.name], 69, "--operator-namespace"),
    ]:
        got, text = attempt(team, "doctor", *arguments)
        assert (got, words in text) == (code, True), text
    assert all(check["ok"] for check in json.loads(asleep.cli("doctor", "-o", "json"))["checks"])
    assert not asleep.pods()


def test_exit_codes_tell_failures_apart(team, tmp_path):
    team.stub(runtime={"sparkConf": {"spark.stub.startDelay": 100}}), team.stub("quick")
    stranger = write_kubeconfig(tmp_path / "config", team.name, {"token": team.account("stranger")})
    for code, arguments in [
        (1, ["sql", "quick", "select fail"]),
        (2, ["status", "--no-such-option"]),
        (66, ["status", "missing"]),
        (66, ["sql", "missing", "select"]),
        (66, ["usage", "missing"]),
        (75, ["start", "etl", "--timeout", "1s"]),
        (77, ["status", "--kubeconfig", stranger]),
        (77, ["usage", "--kubeconfig", stranger]),
        (77, ["connect", "etl", "--kubeconfig", stranger]),
    ]:
        assert attempt(team, *arguments)[0] == code, arguments


def test_usage_is_by_cluster_and_user_and_costs_no_write_at_rest(team):
    cluster = team.stub(runtime={"driver": {"cores": 0.1}})
    began = time.time()
    Client(cluster).sql("select sleep 2")
    Client(cluster, team.account("grace", "rekindle-user")).sql("select last")
    cluster.record("last", "Succeeded")
    cluster.cli("stop")

    def hours():
        return json.loads(cluster.cli("usage", "-o", "json"))["items"][0]["coreHours"]

    first, version = hours(), cluster.get()["metadata"]["resourceVersion"]
    assert 0.1 * 2 < first["used"] * 3600 < 0.1 * (time.time() - began + 1)
    throughout(lambda: cluster.get()["metadata"]["resourceVersion"] == version, 1)
    assert hours()["used"] == first["used"] and hours()["saved"] > first["saved"]
    eventually(lambda: cluster.metric("cluster_saved_core_seconds_total"))
    ada, grace = csv.DictReader(team.cli("usage", "--by", "user", "-o", "csv").splitlines())
    assert ada["USER"].endswith(":ada") and float(ada["RUN SECONDS"]) >= 2 and grace["EXECUTIONS"] == "1"
    assert cluster.id in release.cli("usage", "-A")


def test_it_is_a_kubectl_plugin_with_completions(team):
    cluster, path = team.stub(state="Hibernated"), {"PATH": f"{release.binary().parent}:{os.environ['PATH']}"}
    assert cluster.id in kube.run("kubectl", "rekindle", "status", "-n", team.name, env=path)
    assert "Usage: kubectl rekindle" in kube.run("kubectl", "rekindle", "--help", env=path)
    ask = 'source <(rekindle completion bash); COMP_WORDS=(rekindle doc) COMP_CWORD=1; _rekindle rekindle doc ""; echo $COMPREPLY'
    assert kube.run("bash", "-c", ask, env=path) == "doctor\n"
