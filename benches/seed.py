"""Copies real objects straight into the sandbox's etcd, which takes seconds where the API would take many minutes."""

import base64
import itertools
import json
import uuid
from collections.abc import Iterable

import httpx

from harness.kube import Json, eventually
from harness.raw import Client
from harness.team import Team

ETCD = httpx.Client(base_url="http://127.0.0.1:2379/v3", timeout=300)
QUERY = (
    "SELECT region, date_trunc('day', sold_at) AS day, count(DISTINCT customer_id), sum(amount - discount) AS revenue "
    "FROM lake.sales.orders_{number} o JOIN lake.sales.stores s USING (store_id) WHERE sold_at >= '2026-01-01' "
    "AND status NOT IN ('void', 'returned') GROUP BY 1, 2 HAVING revenue > {number} ORDER BY day DESC"
)


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def key(kind: str, team: Team, name: str = "") -> str:
    return f"/registry/rekindle.dev/{kind}/{team.name}/{name}"


def stored(kind: str, team: Team, name: str) -> str:
    found = ETCD.post("/kv/range", json={"key": encoded(key(kind, team, name))}).json()
    return base64.b64decode(found["kvs"][0]["value"]).decode()


def store(kind: str, team: Team, objects: Iterable[Json]) -> None:
    puts = (
        {"key": encoded(key(kind, team, it["metadata"]["name"])), "value": encoded(json.dumps(it))} for it in objects
    )
    while batch := [{"request_put": put} for put in itertools.islice(puts, 100)]:
        ETCD.post("/kv/txn", json={"success": batch}).raise_for_status()


def fill(team: Team, clusters: int, records: int) -> None:
    """The clusters are asleep, each has its last 20 starts and stops, and every ten share a runtime."""
    model = team.stub("model")
    Client(model).sql("select first")
    name = model.record("first", "Succeeded")["metadata"]["name"]
    for verb in ["stop", "start"] * 10 + ["stop"]:
        model.cli(verb)
    eventually(lambda: model.status["activity"][-1].get("durationSeconds"))
    cluster, record = stored("sparkclusters", team, "model"), stored("sparkexecutions", team, name)
    own, uids = model.get()["metadata"]["uid"], [str(uuid.uuid4()) for _ in range(clusters)]

    def copy(text: str, number: int) -> Json:
        found: Json = json.loads(text.replace("model", f"c{number % clusters}").replace(own, uids[number % clusters]))
        return found

    def query(number: int) -> Json:
        made = copy(record, number)
        made["metadata"] |= {"name": f"{made['metadata']['name']}{number}", "uid": str(uuid.uuid4())}
        made["spec"] |= {"startedBy": f"user{number % 37}@example.com", "origin": ["pyspark", "cli", "dbt"][number % 3]}
        made["spec"]["observed"]["query"] = QUERY.format(number=number)
        made["status"] |= {"summary": QUERY[:57] + "…", "phase": "Succeeded" if number % 10 else "Failed"}
        return made

    def asleep(number: int) -> Json:
        made = copy(cluster, number)
        made["spec"]["runtime"]["sparkConf"] = {"spark.x.team": number // 10}
        return made

    store("sparkclusters", team, map(asleep, range(clusters)))
    store("sparkexecutions", team, map(query, range(records)))


def empty(team: Team) -> None:
    for kind in ["sparkexecutions", "sparkclusters"]:
        prefix = key(kind, team)
        keys = ETCD.post(
            "/kv/range", json={"key": encoded(prefix), "range_end": encoded(prefix + "~"), "keys_only": True}
        )
        deletes = ({"request_delete_range": {"key": it["key"]}} for it in keys.json().get("kvs", []))
        while batch := list(itertools.islice(deletes, 100)):
            ETCD.post("/kv/txn", json={"success": batch}).raise_for_status()
