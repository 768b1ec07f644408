"""From the request to the first result, beside the baseline, and what the tuning costs long work."""

import random
import statistics
import time
from collections.abc import Callable

from pyspark.sql import functions, types

from harness import kube
from harness.kube import Json
from harness.spark import Session, connect
from harness.team import FAST_IMAGE, Team

from .baseline import Server
from .measure import machine_cpu, report, seconds

Query = Callable[[Session], object]
SIZES: Json = {"executors": {"min": 1, "max": 1}}


def group_by(spark: Session) -> object:
    return spark.sql("SELECT id % 10 AS key, count(*) FROM range(1000) GROUP BY key").collect()


def race(team: Team, rounds: int, queries: dict[str, Query], runtime: Json, conf: dict[str, str]) -> None:
    """Each way of starting, with each query, once a round in an order that changes. Each session is new."""
    runtime = SIZES | runtime
    server, pool = Server(team, "lake", conf), team.pool(runtime=runtime | {"image": FAST_IMAGE})
    clusters = {
        "stock image": team.cluster("stock", state="Hibernated", runtime=runtime),
        "fast-start image": team.cluster("fast", state="Hibernated", runtime=runtime | {"image": FAST_IMAGE}),
        "pool": team.cluster("pooled", state="Hibernated", poolRef={"name": pool.name}),
    }
    runs = [(way, name) for name in queries for way in ["baseline", *clusters]]
    times: dict[tuple[str, str], list[float]] = {run: [] for run in runs}
    work: dict[tuple[str, str], list[float]] = {run: [] for run in runs}
    order = random.Random(0)
    for way, name in [run for _ in range(rounds) for run in order.sample(runs, len(runs))]:
        pool.message("Ready", "Warm", 180)
        # Until the JVM of a new standby has stopped compiling.
        time.sleep(1)
        began, cpu = time.perf_counter(), machine_cpu()
        spark = server.start() if way == "baseline" else connect(clusters[way].url())
        queries[name](spark)
        times[way, name].append(time.perf_counter() - began)
        work[way, name].append(machine_cpu() - cpu)
        spark.stop()
        if way == "baseline":
            server.stop()
        else:
            clusters[way].cli("stop")
    for (way, name), each in times.items():
        ratio = statistics.median(times["baseline", name]) / statistics.median(each)
        report(f"wake to {name}, {way} ({ratio:.2f}x, {statistics.median(work[way, name]):.1f} CPU-seconds)", each)
    for way, cluster in clusters.items():
        print(f"steps of the last, {way}:", [it["steps"] for it in cluster.status["activity"] if "steps" in it][-1])


def headline(team: Team) -> None:
    team.claim("lake")
    race(team, 5, {"a small group-by": group_by}, {}, {})


def first_queries(team: Team) -> None:
    """A pool's warm-up has none of these, and the archive was made without Iceberg's jar."""
    team.claim("lake")
    runtime = {"catalogs": [{"name": "lake", "iceberg": {"volumeClaimName": "lake"}}]}
    writer = team.cluster("writer", runtime=runtime)
    spark = connect(writer.url())
    rides = spark.range(10_000).selectExpr("id", "concat('city', id % 5) AS city", "id / 7 AS fare")
    rides.write.parquet("/volumes/lake/rides")
    rides.writeTo("lake.db.rides").create()
    spark.stop()
    jar = kube.kubectl("exec", "-n", team.name, writer.status["driver"], "--", "find", "/volumes", "-name", "*.jar")
    conf = dict(
        line.split("=", 1)
        for line in writer.driver_secret("spark.properties").split()
        if "iceberg" in line or ".lake." in line
    )
    conf |= dict.fromkeys(["spark.driver.extraClassPath", "spark.executorEnv.SPARK_EXTRA_CLASSPATH"], jar.strip())
    writer.cli("terminate")
    doubled = functions.pandas_udf(lambda ids: ids * 2, types.LongType())
    queries: dict[str, Query] = {
        "Parquet": lambda spark: spark.read.parquet("/volumes/lake/rides").groupBy("city").avg("fare").collect(),
        "Iceberg": lambda spark: spark.sql("SELECT city, max(fare) FROM lake.db.rides GROUP BY city").collect(),
        "a pandas UDF": lambda spark: spark.range(1000).select(doubled("id")).collect(),
    }
    race(team, 3, queries, runtime, conf)


def long_work(team: Team) -> None:
    """Two drivers that differ only in the JVM's options take turns, from their first query on."""

    def work(spark: Session) -> None:
        rows = spark.range(4_000_000).selectExpr("id", "id % 5003 AS key", "sha1(CAST(id AS STRING)) AS text")
        joined = rows.alias("a").join(rows.alias("b"), functions.expr("a.id = b.id + 1"))
        joined.groupBy("a.key").agg(functions.max("b.text"), functions.avg("a.id")).count()
        rows.selectExpr("rank() OVER (PARTITION BY key ORDER BY text) AS rank").agg({"rank": "sum"}).collect()
        spark.range(500_000).select(functions.udf(lambda id: id % 7, "long")("id").alias("n")).groupBy(
            "n"
        ).count().collect()

    plain = {"sparkConf": {f"spark.{role}.defaultJavaOptions": "" for role in ["driver", "executor"]}}
    runtimes = {"without the tuning": SIZES | plain, "with it": SIZES}
    clusters = [team.cluster(f"c{number}", runtime=runtime) for number, runtime in enumerate(runtimes.values())]
    sessions = {name: connect(cluster.until("Running").url()) for name, cluster in zip(runtimes, clusters, strict=True)}
    times: dict[str, list[float]] = {name: [] for name in sessions}
    for number in range(16):
        for name in sorted(sessions, reverse=number % 2 == 0):
            times[name].append(seconds(lambda name=name: work(sessions[name])))  # type: ignore[misc]
    for name, each in times.items():
        report(f"a round of long work, {name} ({sum(each):.0f} s in all)", each, times["without the tuning"])
        print("  by round:", *[f"{it:.1f}" for it in each])
