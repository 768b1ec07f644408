"""Clients query and write while everything around them fails. SOAK_MINUTES and SOAK_SEED make other runs."""

import contextlib
import itertools
import os
import random
import threading
import time
from collections import Counter

import pytest
from pyspark.errors import PySparkException

from harness import kube, release
from harness.kube import eventually
from harness.spark import connect, rows
from harness.team import FAST_IMAGE

MINUTES, SEED = float(os.environ.get("SOAK_MINUTES", "0")), int(os.environ.get("SOAK_SEED", "1"))


class User:
    """Knows which of its writes must be in the table, which may be, and what its session must hold."""

    def __init__(self, name, cluster):
        self.name, self.cluster, self.counts = name, cluster, Counter()
        self.certain, self.possible = set(), set()
        self.start_afresh()

    def start_afresh(self):
        self.spark, self.marks = connect(self.cluster.url()), set()

    def write(self, number):
        try:
            self.spark.sql(f"INSERT INTO lake.db.t VALUES ('{self.name}', {number})")
        except PySparkException as error:
            if "OUTCOME_UNKNOWN" in str(error):
                self.possible.add(number)
            raise
        self.certain.add(number)

    def check(self, found):
        assert len(found) == len(set(found)), f"{self.name} has a write twice"
        assert self.certain <= set(found) <= self.certain | self.possible, (self.name, self.certain ^ set(found))

    def read(self, _):
        self.check(
            [number for (number,) in rows(self.spark.sql(f"SELECT n FROM lake.db.t WHERE name = '{self.name}'"))]
        )

    def mark(self, number):
        # If this fails, the view may be either.
        self.marks = self.marks and self.marks | {number}
        self.spark.sql(f"CREATE OR REPLACE TEMP VIEW mark AS SELECT {number}")
        self.marks = {number}

    def recall(self, _):
        assert not self.marks or rows(self.spark.table("mark"))[0][0] in self.marks

    def run(self, stop):
        choices = random.Random(f"{SEED} {self.name}")
        for number in itertools.count():
            action = choices.choice([self.write, self.write, self.read, self.mark, self.recall])
            try:
                action(number)
                self.counts[action.__name__] += 1
            except PySparkException as error:
                assert (error.getCondition() or "").startswith("REKINDLE."), error
                self.counts[error.getCondition()] += 1
                if "SESSION_LOST" in str(error):
                    self.start_afresh()
            if stop.wait(choices.random()):
                return


class Git(User):
    """Declares each of its writes as an execution."""

    def run(self, stop):
        for number in itertools.count():
            text = f"INSERT INTO lake.db.t VALUES ('{self.name}', {number})"
            status = self.cluster.declare(f"run{number}", sql={"text": text}).ended(400)
            {"Succeeded": self.certain, "Unknown": self.possible}.get(status["phase"], set()).add(number)
            self.counts[f"declared, {status['phase']}"] += 1
            if stop.wait(3):
                return


def faults(cluster):
    def killed(role):
        # Its container may not have started, or may have just been stopped.
        for pod in cluster.pods(role):
            with contextlib.suppress(KeyError, RuntimeError):
                kube.kill(pod)
                return True
        return False

    def kill(role):
        cluster.until("Running", 400)
        eventually(lambda: killed(role), 200)

    def pause():
        with release.api_server_paused():
            time.sleep(12)

    def sleep():
        cluster.set(state="Hibernated", drainTimeout="1s")
        time.sleep(3)
        cluster.set(state="Running")

    return {
        "driver killed": lambda: kill("driver"),
        "executor killed": lambda: kill("executor"),
        "leader killed": lambda: release.restart(graceful=False),
        "leader replaced": release.restart,
        "API server paused": pause,
        "spec edited": lambda: cluster.set(runtime={"sparkConf": {"spark.x.edited": time.time()}}),
        "sleep forced": sleep,
    }


@pytest.mark.timeout(900 + 60 * MINUTES)
def test_no_write_is_lost_or_repeated_and_nothing_is_left(team, background):
    team.claim("lake")
    catalogs = [{"name": "lake", "iceberg": {"volumeClaimName": "lake"}}]
    cluster = team.cluster(runtime={"image": FAST_IMAGE, "executors": {"min": 1, "max": 1}, "catalogs": catalogs})
    users, stop = [User("one", cluster), User("two", cluster), Git("git", cluster)], threading.Event()
    users[0].spark.sql(
        "CREATE TABLE lake.db.t (name STRING, n INT) PARTITIONED BY (name) TBLPROPERTIES ('commit.retry.num-retries' = 50)"
    )
    running = [background(user.run, stop) for user in users]
    choices, counts, all_faults, end = random.Random(SEED), Counter(), faults(cluster), time.monotonic() + 60 * MINUTES
    try:
        while not counts or time.monotonic() < end:
            for name in choices.sample(list(all_faults), len(all_faults)):
                time.sleep(choices.uniform(2, 20))
                all_faults[name]()
                counts[name] += 1
                assert not [future.result() for future in running if future.done()]
    finally:
        stop.set()
    for future in running:
        future.result(400)

    table = rows(connect(cluster.url()).table("lake.db.t"))
    for user in users:
        user.check([number for name, number in table if name == user.name])
        assert user.certain
    print(dict(counts), dict(sum((user.counts for user in users), Counter())), f"{len(table)} rows", sep="\n")
    eventually(lambda: all("endTime" in it["status"] for it in team.items("sparkexecutions")), 200, 2)
    cluster.cli("terminate")
    kinds = ["pods", "secrets", "configmaps", "poddisruptionbudgets", "networkpolicies", "rolebindings"]
    names = ["ada-rekindle-user", "kube-root-ca.crt"]
    eventually(lambda: sorted(it["metadata"]["name"] for kind in kinds for it in team.items(kind)) == names)
