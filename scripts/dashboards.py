"""Writes the Grafana dashboards into the folder that it is given."""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SOURCE = {"type": "prometheus", "uid": "${source}"}
OWN = 'service_id="$service_id"'
RANGE, RECENT = "$__range", "$__rate_interval"
PHASES = {"Running": "green", "Pending": "yellow", "Hibernating": "light-blue", "Hibernated": "blue"} | {
    "Unavailable": "red",
    "Terminated": "text",
}


def series(name: str, *labels: str) -> str:
    return f"rekindle_{name}{{{', '.join(labels)}}}"


def events(counter: str, window: str, by: str = "") -> str:
    """How much a counter has grown. Its series appears with its first event, which increase() alone would miss."""
    return f"sum by ({by}) ((max_over_time({counter}[{window}]) unless {counter} offset {window}) or increase({counter}[{window}]))"


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({counter}[{RECENT}]))"


def hours(kind: str, *labels: str, by: str = "") -> str:
    return f"sum by ({by}) (increase({series(kind + '_seconds_total', *labels)}[{RANGE}])) / 3600"


def quantiles(histogram: str, *labels: str) -> dict[str, str]:
    buckets = events(series(f"{histogram}_bucket", *labels), RECENT, "le")
    return {name: f"histogram_quantile({share}, {buckets})" for name, share in [("median", 0.5), ("95%", 0.95)]}


def panel(kind: str, title: str, unit: str, queries: dict[str, str], size: tuple[int, int], **more: Any) -> Json:
    is_instant = kind in ("stat", "bargauge")
    targets = [
        {
            "refId": chr(ord("A") + place),
            "expr": expr,
            "legendFormat": legend,
            "instant": is_instant,
            "range": not is_instant,
        }
        for place, (legend, expr) in enumerate(queries.items())
    ]
    defaults = {"unit": unit} | more.pop("defaults", {})
    head = {"type": kind, "title": title, "datasource": SOURCE, "gridPos": {"w": size[0], "h": size[1]}}
    return head | {"targets": targets, "fieldConfig": {"defaults": defaults, "overrides": []}} | more


def stat(title: str, expr: str, unit: str = "short", decimals: int = 0) -> Json:
    defaults = {"decimals": decimals, "noValue": "0", "color": {"mode": "fixed", "fixedColor": "text"}}
    return panel("stat", title, unit, {title: expr}, (4, 4), defaults=defaults, options={"graphMode": "none"})


def lines(title: str, unit: str, queries: dict[str, str], **style: Any) -> Json:
    defaults = {"min": 0, "custom": {"fillOpacity": 15, "showPoints": "auto"} | style}
    return panel("timeseries", title, unit, queries, (8, 8), defaults=defaults)


def bars(title: str, unit: str, queries: dict[str, str]) -> Json:
    """Each bar counts its own stretch of time."""
    queries = {legend: expr.replace(RECENT, "$__interval") for legend, expr in queries.items()}
    stacked = lines(title, unit, queries, drawStyle="bars", fillOpacity=80, stacking={"mode": "normal"})
    return stacked | {"interval": "2m", "maxDataPoints": 100}


def top(title: str, expr: str) -> Json:
    link = {
        "title": "Its dashboard",
        "url": "/d/rekindle-cluster?var-service_id=${__field.labels.service_id}&${__url_time_range}",
    }
    defaults = {"links": [link], "min": 0, "color": {"mode": "fixed", "fixedColor": "orange"}}
    queries, options = (
        {"{{service_id}}": f"sort_desc(topk(10, {expr}))"},
        {"orientation": "horizontal", "displayMode": "basic"},
    )
    return panel("bargauge", title, "short", queries, (8, 8), defaults=defaults, options=options)


def state() -> Json:
    """One number for each phase, which is shown as its name."""
    numbered = [
        f"{number} * sum({series('cluster_phase', OWN, f'phase={json.dumps(name)}')})"
        for number, name in enumerate(PHASES)
    ]
    names = {str(number): {"text": name, "color": colour} for number, (name, colour) in enumerate(PHASES.items())}
    defaults = {"mappings": [{"type": "value", "options": names}], "color": {"mode": "fixed"}}
    options = {"mergeValues": True, "legend": {"showLegend": False}}
    return panel(
        "state-timeline", "State", "none", {"phase": " + ".join(numbered)}, (24, 4), defaults=defaults, options=options
    )


def shared(*own: str) -> list[Json]:
    """The panels that a cluster and the fleet both have."""
    executions, wakes = series("executions_total", *own), series("cluster_wakes_total", *own)
    held = {
        name: rate(series(f"cluster_{kind}_seconds_total", *own))
        for name, kind in [("held", "core"), ("saved", "saved_core")]
    }
    waits = {f"queued, {name}": expr for name, expr in quantiles("execution_queue_seconds", *own).items()}
    woken = [events(series(f"cluster_wake_duration_seconds_{part}", *own), RANGE) for part in ["sum", "count"]]
    return [
        stat("Core-hours used", hours("cluster_core", *own), decimals=1),
        stat("Core-hours saved", hours("cluster_saved_core", *own), decimals=1),
        stat("Wakes", events(wakes, RANGE)),
        stat("Mean wake", " / ".join(woken), "s", 1),
        stat("Executions", events(executions, RANGE)),
        stat("Failed", events(series("executions_total", *own, 'outcome=~"Failed|Unknown"'), RANGE)),
        bars("Executions, by outcome", "short", {"{{outcome}}": events(executions, RECENT, "outcome")}),
        lines("Latency", "s", quantiles("execution_run_seconds", *own) | waits),
        bars("Wakes, by cause", "short", {"{{cause}}, {{outcome}}": events(wakes, RECENT, "cause, outcome")}),
        lines("Cores", "short", held),
        lines(
            "Executors",
            "short",
            {"running": f"sum({series('cluster_executors', *own)})"},
            lineInterpolation="stepAfter",
        ),
        lines("Memory requested", "bytes", {"held": rate(series("cluster_memory_byte_seconds_total", *own))}),
    ]


def cluster() -> list[Json]:
    def spark(name: str) -> str:
        return series(f"spark_{name}", OWN)

    moved = {
        name.replace("_", " "): rate(spark(f"{name}_bytes_total"))
        for name in ["input", "shuffle_read", "shuffle_write"]
    }
    return [
        state(),
        *shared(OWN),
        lines("Peak heap", "bytes", {"{{executor}}": spark("heap_peak_bytes")}),
        lines(
            "Cached data",
            "bytes",
            {"used": f"sum({spark('storage_bytes')})", "limit": f"sum({spark('storage_limit_bytes')})"},
        ),
        lines("Garbage collection", "percentunit", {"{{executor}}": rate(spark("gc_seconds_total"), "executor")}),
        lines(
            "Tasks a second", "short", {name: rate(spark(f"{name}_tasks_total")) for name in ["completed", "failed"]}
        ),
        lines("Input and shuffle", "Bps", moved),
        bars(
            "Where wakes spend their time",
            "s",
            {"{{step}}": events(series("cluster_wake_step_seconds_total", OWN), RECENT, "step")},
        ),
    ]


def fleet() -> list[Json]:
    awake = 'rekindle_cluster_idle_seconds and ignoring (phase) rekindle_cluster_phase{phase="Running"} == 1'
    records = {"queued": "sum(rekindle_records_queued)", "dropped a second": rate("rekindle_records_dropped_total")}
    calls = {name: f"sum(rekindle_gateway_{name})" for name in ["connections", "active_calls", "held_calls"]}
    return [
        *shared(),
        lines(
            "Clusters, by phase",
            "short",
            {"{{phase}}": "sum by (phase) (rekindle_cluster_phase)"},
            stacking={"mode": "normal"},
        ),
        top("Most core-hours", hours("cluster_core", by="service_id")),
        top("Awake and idle, in minutes", f"({awake}) / 60"),
        lines("Pools' standbys", "short", {"{{pool}}, {{state}}": "sum by (pool, state) (rekindle_pool_standbys)"}),
        lines("Gateway", "short", {name.replace("_", " "): expr for name, expr in calls.items()}),
        lines("Records", "short", records),
    ]


def dashboard(uid: str, title: str, panels: list[Json], *variables: Json) -> Json:
    x = y = 0
    for number, each in enumerate(panels, 1):
        each["id"], each["gridPos"] = number, each["gridPos"] | {"x": x, "y": y}
        x = (x + each["gridPos"]["w"]) % 24
        y += 0 if x else each["gridPos"]["h"]
    source = {"name": "source", "label": "Prometheus", "type": "datasource", "query": "prometheus"}
    return {
        "uid": uid,
        "title": title,
        "tags": ["rekindle"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "1m",
        "time": {"from": "now-24h", "to": "now"},
        "links": [{"type": "dashboards", "tags": ["rekindle"], "title": "Rekindle", "keepTime": True}],
        "templating": {"list": [source, *variables]},
        "panels": panels,
    }


if __name__ == "__main__":
    choice = {
        "name": "service_id",
        "label": "Service ID",
        "type": "query",
        "datasource": SOURCE,
        "refresh": 2,
        "sort": 1,
    }
    choice |= {"query": "label_values(rekindle_cluster_phase, service_id)"}
    for each in [
        dashboard("rekindle-cluster", "Rekindle / Cluster", cluster(), choice),
        dashboard("rekindle-fleet", "Rekindle / Fleet", fleet()),
    ]:
        Path(sys.argv[1], f"{each['uid']}.json").write_text(json.dumps(each, indent=1) + "\n")
