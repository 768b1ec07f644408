"""A node whose pods are only objects, and one stub driver that answers for them all. Two cores hold no more."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import httpx

from harness import kube
from harness.kube import Json
from harness.team import STUB, merged

NAME, ADDRESS = "fake", "10.200.0.1"
RUNTIME = merged(
    STUB, {"driver": {"podTemplate": {"spec": {"nodeName": NAME, "tolerations": [{"operator": "Exists"}]}}}}
)


class Kubelet:
    def __init__(self) -> None:
        self.created: dict[str, float] = {}
        """When each pod was first seen, by its UID."""
        self.stopped = False

    def run(self) -> None:
        params = {"watch": "true", "fieldSelector": f"spec.nodeName={NAME}", "timeoutSeconds": "5"}
        with ThreadPoolExecutor(4) as pool:
            while not self.stopped:
                with kube.api().stream("GET", "/api/v1/pods", params=params, timeout=None) as watch:
                    for event in map(json.loads, watch.iter_lines()):
                        about = event["object"]["metadata"]
                        params["resourceVersion"] = about.get("resourceVersion", "")
                        if event["type"] == "ADDED":
                            self.created.setdefault(about["uid"], time.perf_counter())
                        if event["type"] == "ADDED" or (event["type"] == "MODIFIED" and "deletionTimestamp" in about):
                            pool.submit(self.tend, about)

    def tend(self, about: Json) -> None:
        path = kube.path(about["namespace"], "pods", about["name"])
        if "deletionTimestamp" in about:
            kube.api().delete(path, params={"gracePeriodSeconds": 0})
            return
        container = {
            "name": "spark",
            "state": {"running": {}},
            "ready": True,
            "restartCount": 0,
            "image": "",
            "imageID": "",
        }
        status = {"phase": "Running", "podIP": ADDRESS, "containerStatuses": [container]}
        kube.api().patch(
            f"{path}/status", json={"status": status}, headers={"content-type": "application/merge-patch+json"}
        )


@contextlib.contextmanager
def running() -> Iterator[Kubelet]:
    node = {"metadata": {"name": NAME}, "spec": {"unschedulable": True}}
    kube.api().post("/api/v1/nodes", json=node)
    command = [
        sys.executable,
        str(kube.ROOT / "tests/stub/driver.py"),
        "driver",
        "--properties-file",
        os.devnull,
        "spark-internal",
    ]
    env, kubelet = os.environ | {"SPARK_CONNECT_AUTHENTICATE_TOKEN": ""}, Kubelet()
    threading.Thread(target=kubelet.run, daemon=True).start()
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as driver:
        try:
            yield kubelet
        finally:
            driver.terminate()
            kubelet.stopped = True
            with contextlib.suppress(httpx.HTTPError):
                kube.api().delete(f"/api/v1/nodes/{NAME}")
