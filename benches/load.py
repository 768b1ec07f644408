"""Much at once, on a fake node."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

from harness import kube, release
from harness.kube import eventually
from harness.raw import Client, new_id
from harness.team import Cluster, Team

from . import fake_node, seed
from .measure import interleaved, leader_memory, operator_cpu, report, seconds


def clear(team: Team) -> None:
    team.close()
    eventually(lambda: not team.items("pods"), 600, 2)


def mass_wake(team: Team) -> None:
    with fake_node.running() as kubelet, ThreadPoolExecutor(200) as pool:
        clusters = [team.cluster(f"c{number}", state="Hibernated", runtime=fake_node.RUNTIME) for number in range(200)]
        clients = [Client(cluster.until("Hibernated")) for cluster in clusters]
        list(pool.map(lambda client: client.start("ReleaseSession"), clients))
        time.sleep(2)
        began = time.perf_counter()
        answered = list(pool.map(lambda client: client.sql("select") and time.perf_counter() - began, clients))
        last = max(kubelet.created.values()) - began
        print(
            f"{len(kubelet.created)} pods in {last:.2f} s, {len(answered)} answers in {max(answered):.2f} s, {leader_memory()}"
        )
        clear(team)


def mass_submit(team: Team) -> None:
    with release.configured({"defaults": {"maxConcurrentRuns": 1000}}), fake_node.running() as kubelet:
        began, cpu = time.perf_counter(), operator_cpu()
        with ThreadPoolExecutor(8) as pool:
            spec = {"application": {"file": "/app.py"}, "runtime": fake_node.RUNTIME}
            list(pool.map(lambda number: team.declare(f"run{number}", **spec), range(1000)))
        applied = time.perf_counter() - began
        eventually(lambda: len(kubelet.created) >= 1000, 600, 0.5)
        took = max(kubelet.created.values()) - began
        print(f"applied in {applied:.1f} s; 1000 pods in {took:.1f} s, {60_000 / took:.0f} a minute")
        print(f"{operator_cpu() - cpu:.1f} CPU-seconds, {leader_memory()}")
        clear(team)


def paced(cluster: Cluster, rate: float, count: int) -> list[float]:
    """Each query is timed from when it was due."""
    clients, began = [Client(cluster) for _ in range(8)], time.perf_counter()

    def ask(own: int) -> list[float]:
        times = []
        for number in range(own, count, len(clients)):
            due = began + number / rate
            time.sleep(max(0, due - time.perf_counter()))
            clients[own].sql(f"select {number}")
            times.append(time.perf_counter() - due)
            if number % 400 == own:
                # The stub keeps every operation of a session.
                clients[own].start("ReleaseSession")
                clients[own].session_id, clients[own].server_id = new_id(), None
        return times

    with ThreadPoolExecutor(len(clients)) as pool:
        return [took for times in pool.map(ask, range(len(clients))) for took in times]


def created() -> float:
    lines = kube.api().get("/metrics").text.splitlines()
    wanted = ["apiserver_request_total{", 'code="201"', 'resource="sparkexecutions"']
    return sum(float(line.split()[-1]) for line in lines if all(part in line for part in wanted))


def flood(team: Team) -> None:
    minutes = float(os.environ.get("MINUTES", "10"))
    with fake_node.running():
        for name, rate, count, enabled in [
            ("10 a second", 10, 300, True),
            ("a burst", 1e9, 1000, True),
            ("200 a second, unrecorded", 200, 6000, False),
            ("200 a second", 200, int(200 * 60 * minutes), True),
        ]:
            cluster = team.cluster(f"c{count}-{int(enabled)}", runtime=fake_node.RUNTIME, records={"enabled": enabled})
            before = created()
            times = sorted(paced(cluster.until("Running"), rate, count))
            report(f"{name} (99% within {times[len(times) * 99 // 100] * 1000:.0f} ms)", times)
            kept = len(cluster.records())
            if rate != 200:
                eventually(lambda: not release.metric("rekindle_records_queued"), 120, 1)
                time.sleep(1)
            written, queued = created() - before, release.metric("rekindle_records_queued")
            size = int(seed.ETCD.post("/maintenance/status", json={}).json()["dbSizeInUse"]) >> 20
            counts = {
                "sent": count,
                "written": written,
                "queued": queued,
                "dropped": cluster.metric("records_dropped_total"),
            }
            print(f"  {json.dumps(counts)}, {kept} kept, etcd {size} MiB, {leader_memory()}", flush=True)
        clear(team)


def crowd(team: Team) -> None:
    """A small query: alone, then beside 2,000 sessions and a reader that has stopped."""
    with fake_node.running():
        clusters = [team.cluster(f"c{number}", runtime=fake_node.RUNTIME).until("Running") for number in range(2)]
        own = Client(clusters[0])
        alone = interleaved(300, {"": lambda: own.sql("select")}, 0.02)[""]
        report(f"alone, {leader_memory()}", alone)
        others = [Client(clusters[number % 2]) for number in range(2000)]
        with ThreadPoolExecutor(8) as pool:
            print(f"opened in {seconds(lambda: list(pool.map(lambda it: it.set('a', '1'), others))):.1f} s")
        stalled = others[0].submit("select megabytes 1024")
        next(stalled)
        time.sleep(10)
        beside = interleaved(300, {"": lambda: own.sql("select")}, 0.02)[""]
        report(
            f"beside {release.metric('rekindle_gateway_connections'):.0f} connections, {leader_memory()}", beside, alone
        )
        stalled.cancel()
        clear(team)
