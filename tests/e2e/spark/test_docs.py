"""The commands and the YAML that the docs show."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from harness import kube, release
from harness.kube import ROOT
from harness.team import Cluster, Run, manifest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Those that need a container engine or that run this suite, and those that `make test-full` runs.
ELSEWHERE = re.compile(r"docker |make |tests/sandbox/|cargo install |.* -- dbt ")
# They would replace the release under test. test_packaging.py runs them in earnest.
DRY = re.compile(r"helm |kubectl apply -[fk] (crds|deploy)/")
STAYS = re.compile(r"rekindle console|rekindle connect \S+$|.* &$")


def blocks(language):
    return [
        block
        for page in PAGES
        for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    ]


def test_each_manifest_and_each_set_of_values_is_accepted(team):
    for block in map(yaml.safe_load, blocks("yaml")):
        if "apiVersion" in block:
            whole = block
        elif "spec" in block:
            whole = manifest("shown", block["spec"], "SparkExecution")
        elif block.keys() & {"runtime", "catalogs"}:
            whole = manifest("shown", block if "runtime" in block else {"runtime": block})
        else:
            assert release.rendered(block)
            continue
        kube.kubectl("apply", "--dry-run=server", "-n", team.name, "-f", "-", input=yaml.safe_dump(whole))


def test_each_link_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings], (page, path, anchor)


@pytest.mark.timeout(600)
def test_each_command_works_in_the_order_shown(team, tmp_path):
    for name in ["examples", "charts", "crds", "deploy"]:
        (tmp_path / name).symlink_to(ROOT / name)
    shell = "from pyspark.sql import SparkSession; assert SparkSession.builder.getOrCreate().range(3).count() == 3"
    (tmp_path / "pyspark").write_text(f"#!{sys.executable}\n{shell}\n")
    (tmp_path / "pyspark").chmod(0o755)
    config = yaml.safe_load(yaml.safe_dump(kube.kubeconfig()))
    config["contexts"][0]["context"]["namespace"] = team.name
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    path = f"{tmp_path}:{release.binary().parent}:{os.environ['PATH']}"
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PATH": path, "KUBECONFIG": str(tmp_path / "config")},
        "text": True,
    }
    kube.create(team.name, "configmaps", {"metadata": {"name": "argocd-cm"}})
    Cluster(team, "etl").declare("named", sql={"text": "SELECT 1"})

    lines = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    commands, staying = [line.split(" #")[0].strip() for line in lines if not ELSEWHERE.match(line)], []
    assert len(commands) > 25
    try:
        for command in commands:
            command = re.sub(r"team-a|(?<=-n )argocd|(?<=clusterrolebinding )look", team.name, command).replace(
                "NAME", "named"
            )
            if STAYS.match(command):
                command = "exec " + command.removesuffix("&").replace(" console", " console --no-open")
                staying.append(subprocess.Popen(["bash", "-c", command], stdout=subprocess.PIPE, **options))
                assert staying[-1].stdout.readline(), command
            else:
                command += " --dry-run=server" * bool(DRY.match(command))
                done = subprocess.run(["bash", "-c", command], capture_output=True, check=False, **options)
                assert done.returncode == 0, (command, done.stderr, done.stdout)
    finally:
        for process in staying:
            process.terminate()
        kube.kubectl("delete", "clusterrolebinding", team.name, "--ignore-not-found")
    assert Run(team, "pi").phase == "Succeeded" and Cluster(team, "etl").records()
