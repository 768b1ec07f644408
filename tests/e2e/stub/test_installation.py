"""Settings of the release as a whole."""

import base64
import socket
import ssl

import grpc
import pytest
from cryptography import x509

from harness import browser, kube, release
from harness.credentials import certificate
from harness.kube import eventually, throughout
from harness.raw import Client

pytestmark = pytest.mark.alone


def tls_data(pair, ca=b""):
    files = {"tls.crt": pair[0], "tls.key": pair[1]} | ({"ca.crt": ca} if ca else {})
    return {"data": {name: base64.b64encode(data).decode() for name, data in files.items()}}


def is_trusted(ca):
    context = ssl.create_default_context(cadata=ca)
    try:
        context.wrap_socket(socket.create_connection((release.HOST, 15002)), server_hostname=release.HOST).close()
    except ssl.SSLError:
        return False
    return True


def test_the_generated_ca_is_renewed_before_it_expires():
    original = kube.get(release.NAMESPACE, "secrets", "rekindle-ca")["data"]
    trusted = release.ca()
    ageing = certificate("Rekindle gateway CA", days=30)
    try:
        kube.patch(release.NAMESPACE, "secrets", "rekindle-ca", tls_data(ageing))
        renewed = eventually(lambda: release.ca() != trusted and release.ca())
        assert (
            x509.load_pem_x509_certificate(renewed.encode()).not_valid_after_utc.year
            > x509.load_pem_x509_certificate(ageing[0]).not_valid_after_utc.year + 8
        )
        eventually(lambda: is_trusted(renewed) and is_trusted(ageing[0].decode()))
    finally:
        kube.patch(release.NAMESPACE, "secrets", "rekindle-ca", {"data": original})
        eventually(lambda: is_trusted(trusted))


def test_a_given_certificate_is_reloaded(team):
    first, second = certificate("first CA"), certificate("second CA")

    def issued(ca):
        return tls_data(certificate("gateway", issuer=ca, host="*.rekindle-system.svc.cluster.local"), ca[0])

    kube.create(
        release.NAMESPACE, "secrets", {"metadata": {"name": team.name}, "type": "kubernetes.io/tls"} | issued(first)
    )
    with release.configured({"tls": {"secretName": team.name}}):
        assert is_trusted(first[0].decode())
        kube.patch(release.NAMESPACE, "secrets", team.name, issued(second))
        eventually(lambda: is_trusted(second[0].decode()) and not is_trusted(first[0].decode()))
        team.stub(state="Hibernated").cli("connect", "--", "true")

        kube.patch(release.NAMESPACE, "secrets", team.name, tls_data((b"not", b"a certificate")))
        throughout(lambda: is_trusted(second[0].decode()), 2)
    kube.delete(release.NAMESPACE, "secrets", team.name)


def test_a_release_for_some_namespaces_has_no_rights_in_others(team, new_team):
    outsider = new_team()
    # As Helm gets them from YAML, these are a number and a boolean.
    defaults = {"runtime": {"sparkConf": {"spark.x.count": 60, "spark.x.flag": True}}}
    with release.configured({"watchNamespaces": [team.name], "defaults": defaults}):
        cluster = team.stub(runtime={"executors": {"max": 1}})
        Client(cluster).set("a", "1")
        assert {"spark.x.count=60", "spark.x.flag=true"} < set(
            cluster.until("Running").driver_secret("spark.properties").split()
        )
        with pytest.raises(grpc.RpcError, match="does not serve that namespace"):
            Client(outsider.stub()).sql("select")
        for check in [
            "list pods -A",
            "list secrets -A",
            f"get secrets -n {outsider.name}",
            "list secrets -n rekindle-system",
        ]:
            with pytest.raises(RuntimeError, match="no"):
                kube.kubectl("auth", "can-i", *check.split(), "--as", "system:serviceaccount:rekindle-system:rekindle")
        driver = cluster.status["driver"]
    throughout(lambda: cluster.status["driver"] == driver and not cluster.condition("RestartPending"), 2)


def test_limits_refuse_at_once_and_spare_other_tenants(team, new_team, background):
    limits = {
        "heldCalls": {"perCluster": 2, "total": 6},
        "streams": {"perCluster": 4, "total": 100},
        "sessions": {"perCluster": 6, "total": 100},
        "bufferedBytes": {"perCluster": 1500, "total": 100_000},
        "messageBytes": 2000,
    }
    slow = {"sparkConf": {"spark.stub.startDelay": 200}}

    def refusal(call, *arguments):
        with pytest.raises(grpc.RpcError) as refused:
            call(*arguments)
        assert refused.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        return refused.value.details()

    with release.configured({"limits": limits}):
        first, second = team.stub("first", slow), team.stub("second", slow)
        held = [Client(cluster).submit("select") for cluster in (first, first, second)]
        eventually(lambda: first.metric("gateway_held_calls") + second.metric("gateway_held_calls") == 3)
        assert "limits.heldCalls.perCluster" in refusal(Client(first).sql, "select")
        assert "limits.heldCalls.total" in refusal(Client(second).sql, "select")

        other = new_team().stub(state="Hibernated")
        client = Client(other)
        client.sql("select")
        assert "limit of 2000" in refusal(client.sql, "x" * 3000)
        assert "limits.bufferedBytes" in refusal(client.sql, "x" * 1600)
        for _ in range(5):
            Client(other).set("a", "1")
        assert "limits.sessions" in refusal(Client(other).sql, "select")
        held += [client.submit("select sleep 100") for _ in range(4)]
        eventually(lambda: other.metric("gateway_active_calls") == 4)
        assert "limits.streams" in refusal(client.sql, "select")


def test_the_write_budget_slows_records_and_no_query(team):
    with release.configured({"records": {"writesPerSecond": 4}}):
        cluster = team.stub()
        client = Client(cluster)
        for number in range(60):
            client.sql(f"select {number}")
        with pytest.raises(grpc.RpcError):
            client.sql("select fail")
        cluster.record("fail", "Failed")
        assert len(cluster.records()) < 40 and release.metric("rekindle_records_queued") > 10
        assert cluster.metric("executions_total") == 61
        team.close()


def test_bounds_stall_what_is_too_large_and_shorten_what_is_too_long(team):
    bounds = {"images": ["sandbox/"], "maxCores": 2, "maxMemory": "4g", "maxIdleTimeout": "3s"}
    with release.configured({"bounds": bounds, "console": {"grafanaUrl": "https://grafana.example.com/"}}):
        for number, (runtime, words) in enumerate(
            [
                (
                    {"image": "other/spark:4.1.4"},
                    "image: this installation allows only images that begin with sandbox/",
                ),
                (
                    {"driver": {"podTemplate": {"spec": {"initContainers": [{"name": "a", "image": "b"}]}}}},
                    "podTemplate",
                ),
                ({"executors": {"cores": 3}}, "executors.cores: this installation allows at most 2000m"),
                (
                    {"driver": {"memory": "4g"}},
                    "driver.memory: this installation allows at most 4096m with the overhead",
                ),
            ]
        ):
            assert words in team.stub(f"c{number}", runtime).message("Stalled", "InvalidSpec")
        cluster = team.stub(idleTimeout="never").until("Running").until("Hibernated")
        assert cluster.status["idleTimeout"] == "3s"
        shown = browser.api(team.token).get(f"namespaces/{team.name}/clusters/etl").json()
        assert shown["grafana"] == f"https://grafana.example.com/d/rekindle-cluster?var-service_id={cluster.id}"
