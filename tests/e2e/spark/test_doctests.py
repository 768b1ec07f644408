"""Against something that we did not write: Apache Spark's own doctests."""

import json
import sys
from collections import Counter

import pytest

from harness import kube
from harness.kube import ROOT
from harness.team import FAST_IMAGE


@pytest.mark.full
@pytest.mark.timeout(2400)
def test_each_example_ends_the_same_through_the_gateway_as_directly(team, background, tmp_path):
    runtime = {"image": FAST_IMAGE, "driver": {"memory": "2g"}, "executors": {"max": 0}}
    direct, gateway = (
        team.cluster(name, allowEphemeralData=True, idleTimeout="never", runtime=runtime) for name in "ab"
    )
    urls = {tmp_path / "direct": direct.until("Running").direct_url(), tmp_path / "gateway": gateway.url()}
    script = ROOT / "tests/clients/doctests.py"
    for run in [
        background(kube.run, sys.executable, script, path, env={"SPARK_REMOTE": url}) for path, url in urls.items()
    ]:
        run.result()
    expected, got = (json.loads(path.read_text()) for path in urls)
    print(Counter(expected.values()))
    assert {name: (expected[name], got.get(name)) for name in expected if expected[name] != got.get(name)} == {}
    assert list(expected.values()).count("passed") > 3000
