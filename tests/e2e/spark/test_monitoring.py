"""A real Prometheus scrapes a real lifecycle, and each panel of each dashboard must have something to show."""

import contextlib
import json
import math
import os
import re
import subprocess
import time

import httpx
import pytest
import yaml

from harness import release
from harness.kube import eventually
from harness.spark import connect
from harness.team import FAST_IMAGE, STUB

ADDRESS = "127.0.0.1:19090"


def configuration(folder):
    """What the Prometheus operator makes of the chart's ServiceMonitor."""
    objects = release.rendered({"metrics": {"serviceMonitor": {"enabled": True}}})
    [endpoint] = next(it for it in objects if it["kind"] == "ServiceMonitor")["spec"]["endpoints"]
    (folder / "ca.crt").write_text(release.ca())
    standard = [
        {"action": "keep", "source_labels": ["__meta_kubernetes_endpoint_port_name"], "regex": endpoint["port"]}
    ]
    for label, source in {"namespace": "namespace", "pod": "pod_name", "container": "pod_container_name"}.items():
        standard.append({"source_labels": [f"__meta_kubernetes_{source}"], "target_label": label})
    own = [
        {key.replace("targetLabel", "target_label"): value for key, value in it.items()}
        for it in endpoint["relabelings"]
    ]
    # The node has no search domains, as a pod has.
    own[0]["replacement"] = own[0]["replacement"].replace(".svc:", ".svc.cluster.local:")
    discovery = {
        "role": "endpoints",
        "kubeconfig_file": os.environ["KUBECONFIG"],
        "namespaces": {"names": [release.NAMESPACE]},
    }
    job = {
        "job_name": "rekindle",
        "scheme": endpoint["scheme"],
        "honor_labels": endpoint["honorLabels"],
        "bearer_token": release.metrics_token(),
        "tls_config": {"ca_file": str(folder / "ca.crt"), "server_name": endpoint["tlsConfig"]["serverName"]},
        "kubernetes_sd_configs": [discovery],
        "relabel_configs": standard + own,
    }
    rules = [str(release.CHART / "files/alerts.yaml")]
    return {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "scrape_configs": [job],
        "rule_files": rules,
    }


def ask(path, **parameters):
    with contextlib.suppress(httpx.ConnectError):
        response = httpx.get(f"http://{ADDRESS}/api/v1/{path}", params=parameters)
        return None if response.status_code == 503 else response.raise_for_status().json()["data"]


def values(query):
    return [float(it["value"][1]) for it in (ask("query", query=query) or {"result": []})["result"]]


@pytest.fixture
def prometheus(tmp_path):
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(configuration(tmp_path)))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={ADDRESS}"]
    with subprocess.Popen(["prometheus", "--log.level=warn", *options], cwd=tmp_path) as server:
        try:
            eventually(lambda: values("rekindle_leader"))
            yield
        finally:
            server.terminate()


def test_every_panel_shows_a_real_lifecycle_and_scraping_lets_it_sleep(team, prometheus):
    began = time.time()
    team.pool(runtime=STUB), team.stub("idle").until("Running")
    cluster = team.cluster(state="Hibernated", runtime={"image": FAST_IMAGE, "executors": {"max": 1}})
    own = f'{{service_id="{cluster.id}"}}'
    spark = connect(cluster.url())
    with pytest.raises(Exception, match="cannot be found"):
        spark.sql("SELECT * FROM absent").collect()
    spark.range(100_000).selectExpr("id % 9 AS key").groupBy("key").count().collect()
    eventually(lambda: any(values(f"rekindle_spark_shuffle_write_bytes_total{own}")), pause=1)
    eventually(lambda: len(values(f"rekindle_spark_heap_peak_bytes{own} > 0")) == 2, pause=1)
    eventually(lambda: any(values(f"rekindle_cluster_wake_step_seconds_total{own}")), pause=1)
    cluster.set(idleTimeout="5s").until("Hibernated")
    eventually(
        lambda: (
            not values(f"rekindle_spark_active_tasks{own}")
            and values(f"rate(rekindle_cluster_saved_core_seconds_total{own}[5s]) > 0")
        )
    )
    assert cluster.status["starts"] == 1 and values("up") == [1]
    assert {rule["health"] for rule in ask("rules")["groups"][0]["rules"]} == {"ok"}

    variables = {"service_id": cluster.id, "__range": "10m", "__rate_interval": "10s", "__interval": "10s"}
    empty, figures = [], {}
    for path in sorted(release.CHART.glob("files/dashboards/*.json"), reverse=True):
        for panel in json.loads(path.read_text())["panels"]:
            for target in panel["targets"]:
                query = re.sub(r"\$(\w+)", lambda name: variables[name[1]], target["expr"])
                if target["instant"]:
                    found = figures[panel["title"]] = values(query)
                else:
                    drawn = ask("query_range", query=query, start=began, end=time.time(), step=2)["result"]
                    found = [float(value) for series in drawn for _, value in series["values"]]
                if not any(map(math.isfinite, found)):
                    empty.append((path.name, panel["title"], query))
    assert not empty
    assert [figures[title] for title in ["Wakes", "Executions", "Failed"]] == [[1], [2], [1]]
    assert figures["Core-hours used"][0] > 0 and figures["Core-hours saved"][0] > 0
