"""Many clusters and records: at the start, at rest, and through each interface."""

import datetime
import functools
import json
import time
from collections.abc import Callable

from harness import browser, kube, release
from harness.kube import eventually
from harness.team import Team

from . import seed
from .measure import interleaved, leader_memory, operator_cpu, report

AT_REST = 30


def writes() -> float:
    """All that the API server has taken for Rekindle's kinds, and for pods, Secrets and Events."""
    lines = [
        line for line in kube.api().get("/metrics").text.splitlines() if line.startswith("apiserver_request_total")
    ]
    own = (
        line for line in lines if any(f'resource="{kind}' in line for kind in ["spark", "pods", "secrets", "events"])
    )
    return sum(
        float(line.split()[-1]) for line in own if not any(f'verb="{it}"' in line for it in ["GET", "LIST", "WATCH"])
    )


def start() -> float:
    """From a leader's first word to its serving, by its own log."""
    kube.kill(release.pod())
    time.sleep(3)
    eventually(lambda: '"serving"' in release.logs(), 600, 1)
    release.await_serving()
    entries = [json.loads(line) for line in release.logs().splitlines()]
    led, served = (
        next(it for it in entries if it.get("leader") == "Me"),
        next(it for it in entries if it["message"] == "serving"),
    )
    first, last = (datetime.datetime.fromisoformat(it["timestamp"]) for it in (led, served))
    return (last - first).total_seconds()


def hold(team: Team, clusters: int) -> None:
    try:
        seed.fill(team, clusters, 10 * clusters)
        api = browser.api(team.account("admin", "rekindle-admin"))
        # Until Kubernetes's own controllers have taken them in.
        time.sleep(clusters / 100)
        print(f"{clusters} clusters and {10 * clusters} records: ready in {start():.2f} s", flush=True)
        assert api.get("executions").json()["total"] > 10 * clusters
        time.sleep(5)
        before = writes(), operator_cpu()
        time.sleep(AT_REST)
        cpu = (operator_cpu() - before[1]) / AT_REST
        print(f"at rest: {writes() - before[0]:.0f} writes, {cpu:.2%} of a core, {leader_memory()}", flush=True)
        for name, times in interleaved(9, interfaces(team, api.get)).items():
            report(name, times)
        print(f"after those: {leader_memory()}")
    finally:
        seed.empty(team)


def interfaces(team: Team, get: Callable[[str], object]) -> dict[str, Callable[[], object]]:
    paths = ["executions", "executions?status=Failed&origin=cli&text=orders_1+revenue&sort=elapsed", "executions.csv"]
    paths += [
        "clusters",
        "overview",
        f"namespaces/{team.name}/clusters/c1",
        f"namespaces/{team.name}/clusters/c1/timeline?hours=24",
    ]
    commands = ["status", "status c1", "executions", "executions --cluster c1", "usage", "doctor c1"]
    return (
        {f"console, {path}": functools.partial(get, path) for path in paths}
        | {f"rekindle {command}": functools.partial(team.cli, *command.split()) for command in commands}
        | {"a scrape": functools.partial(release.scrape, release.metrics_token())}
    )


def thousand(team: Team) -> None:
    hold(team, 1000)


def ten_thousand(team: Team) -> None:
    with release.configured({"records": {"maxTotal": 200_000}}):
        hold(team, 10_000)
