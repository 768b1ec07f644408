"""Each way to install, upgrade and remove it."""

import shutil

import pytest
import yaml

from harness import kube, release
from harness.kube import ROOT, eventually
from harness.raw import Client
from harness.release import HELM_3, NAMESPACE


def await_removal():
    eventually(lambda: not kube.items(NAMESPACE, "secrets") and not kube.items(NAMESPACE, "pods"))


@pytest.mark.alone
def test_a_driver_and_its_session_outlast_every_way_of_installing(team, new_team, tmp_path):
    cluster, doomed = team.stub(), new_team()
    doomed.stub().until("Running"), doomed.pool(standby=0)
    first = Client(cluster)
    first.set("kept", "yes")
    pod = first.sql("select")["pod"]
    ca = kube.get(NAMESPACE, "secrets", "rekindle-ca")["data"]
    repository, tag = release.pod()["spec"]["containers"][0]["image"].split(":")

    def check():
        release.await_serving()
        again = Client(cluster, session_id=first.session_id).sql("select")
        assert (again["pod"], again["conf"]) == (pod, {"kept": "yes"})

    def short_names():
        return kube.kubectl("get", "crd", "sparkpools.rekindle.dev", "-o", "jsonpath={.spec.names.shortNames}")

    try:
        kube.run("helm", "uninstall", "rekindle", "-n", NAMESPACE, "--wait")
        await_removal()
        kube.kubectl("delete", "namespace", doomed.name, "--timeout=90s")

        deploy = shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
        overlay = yaml.safe_load((deploy / "kustomization.yaml").read_text())
        overlay["images"][0] |= {"newName": repository, "newTag": tag}
        (deploy / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
        kube.kubectl("apply", "-f", str(ROOT / "crds"))
        kube.kubectl("apply", "-k", str(deploy))
        check()
        kube.kubectl("delete", "-f", str(deploy / "rekindle.yaml"))
        await_removal()

        chart = shutil.copytree(release.CHART, tmp_path / "chart")
        for names in ["- rkp", "- rkpool"]:
            (chart / "files/crds.yaml").write_text(
                (ROOT / "crds/rekindle.yaml").read_text().replace("- rkp\n", f"{names}\n")
            )
            package = kube.run(HELM_3, "package", chart, "--destination", tmp_path).split()[-1]
            image = f"image.repository={repository},image.tag={tag},podLabels.round={names[2:]}"
            kube.run(
                HELM_3, "upgrade", "--install", "rekindle", package, "-n", NAMESPACE, "--set-string", image, "--wait"
            )
            check()
        assert short_names() == '["rkpool"]'
    finally:
        kube.run(HELM_3, "uninstall", "rekindle", "-n", NAMESPACE, "--wait", "--ignore-not-found")
        await_removal()
        # Other tests' clients trust this CA.
        kube.create(
            NAMESPACE, "secrets", {"metadata": {"name": "rekindle-ca"}, "type": "kubernetes.io/tls", "data": ca}
        )
        release.install("--force-conflicts")
    check()
    assert short_names() == '["rkp"]'


@pytest.mark.full
@pytest.mark.parametrize("source", ["path", "git"])
def test_cargo_installs_a_working_cli_and_plugin(team, source):
    """`make test-full` has run `cargo install`, which needs a route out."""
    cluster = team.stub(state="Hibernated")
    for name in ["rekindle", "kubectl-rekindle"]:
        assert cluster.id in kube.run(ROOT / "target/install" / source / "bin" / name, "status", cluster.id)
