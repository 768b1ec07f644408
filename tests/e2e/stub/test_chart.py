"""The chart as it renders, and the files that are generated."""

import json
import sys

import pytest
import yaml

from harness import kube, release
from harness.kube import ROOT
from harness.release import CHART, HELM_3, rendered

EVERYTHING = {"metrics": {name: {"enabled": True} for name in ["serviceMonitor", "alerts", "dashboards"]}}


def one(objects, kind, name="rekindle"):
    return next(it for it in objects if (it["kind"], it["metadata"]["name"]) == (kind, name))


def test_it_renders_the_same_each_time_in_helm_3_and_4_with_no_hook_or_lookup():
    assert rendered(EVERYTHING) == rendered(EVERYTHING) == rendered(EVERYTHING, HELM_3)
    templates = "".join(path.read_text() for path in CHART.glob("templates/*"))
    assert "lookup" not in templates and "helm.sh/hook" not in templates
    objects = rendered(EVERYTHING)
    assert one(objects, "PrometheusRule")["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    dashboards = one(objects, "ConfigMap", "rekindle-dashboards")
    assert dashboards["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert {json.loads(it)["uid"] for it in dashboards["data"].values()} == {"rekindle-cluster", "rekindle-fleet"}


@pytest.mark.parametrize("helm", ["helm", HELM_3])
def test_the_schema_names_a_bad_value(helm):
    for values, field in [
        ({"replica": 1}, "replica"),
        ({"watchNamespaces": "team-a"}, "watchNamespaces"),
        ({"defaults": {"runtime": {"executor": {}}}}, "executor"),
        ({"bounds": {"maxMemory": 4096}}, "maxMemory"),
        ({"sessions": {"retention": "7"}}, "retention"),
    ]:
        with pytest.raises(RuntimeError, match=field):
            rendered(values, helm)


def test_a_registry_pull_secrets_and_scheduling_reach_their_pods():
    scheduling = {
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "high",
    }
    values = {
        "image": {"registry": "mirror.example.com/", "pullSecrets": ["own"]},
        "defaults": {"pullSecrets": [{"name": "theirs"}]},
    }
    objects = rendered(values | scheduling)
    pod = one(objects, "Deployment")["spec"]["template"]["spec"]
    assert pod["containers"][0]["image"].startswith("mirror.example.com/rekindle:")
    assert pod.items() >= (scheduling | {"imagePullSecrets": [{"name": "own"}]}).items()
    runtime = json.loads(one(objects, "ConfigMap", "rekindle-settings")["data"]["settings.json"])["defaults"]["runtime"]
    assert runtime["image"].startswith("mirror.example.com/apache/spark:")
    for role in ["driver", "executors"]:
        assert runtime[role]["podTemplate"]["spec"].keys() == {"imagePullSecrets", "securityContext"}
    own = rendered(values | {"defaults": {"runtime": {"image": "localhost:5000/spark:4.1.4"}}})
    assert '"localhost:5000/spark' in one(own, "ConfigMap", "rekindle-settings")["data"]["settings.json"]


def test_the_values_in_the_gitops_examples_render():
    argo, flux = (
        list(yaml.safe_load_all((ROOT / f"examples/gitops/{it}.yaml").read_text())) for it in ["argocd", "flux"]
    )
    assert ROOT / argo[0]["spec"]["source"]["path"] == ROOT / flux[1]["spec"]["chart"]["spec"]["chart"] == CHART
    assert rendered(argo[0]["spec"]["source"]["helm"]["valuesObject"]) == rendered(flux[1]["spec"]["values"])


def test_generated_files_are_current(tmp_path):
    crds = release.cli("crds")
    kube.run(sys.executable, ROOT / "scripts/dashboards.py", tmp_path)
    wanted = {ROOT / "crds/rekindle.yaml": crds, CHART / "files/crds.yaml": crds}
    wanted |= {CHART / "files/dashboards" / path.name: path.read_text() for path in tmp_path.iterdir()}
    wanted[ROOT / "docs/reference.md"] = kube.run(sys.executable, ROOT / "scripts/reference.py", input=crds)
    assert not [path for path, text in wanted.items() if path.read_text() != text], "run `make generate`"
    deployed = [it for it in yaml.safe_load_all((ROOT / "deploy/rekindle.yaml").read_text()) if it]
    assert deployed == rendered({"crds": {"install": False}}), "run `make generate`"
