"""Who sees and does what in the console."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from harness import browser, kube, login
from harness.browser import api, behind_a_proxy, button
from harness.credentials import write_kubeconfig
from harness.kube import ROOT, eventually, throughout
from harness.raw import Client, new_id


def routes(cluster, execution):
    """Each route that names an object: its method, its path and its body."""
    own, record = (
        f"namespaces/{cluster.team.name}/clusters/{cluster.name}",
        f"namespaces/{cluster.team.name}/executions/{execution}",
    )
    reads = [own, f"{own}/timeline?hours=1", record, *(f"{record}/{it}" for it in ["jobs", "result", "preview", "log"])]
    reads += [
        f"executions?cluster={cluster.id}",
        f"executions.csv?cluster={cluster.id}",
        f"usage?days=1&namespace={cluster.team.name}",
    ]
    writes = [f"{record}/cancel", *(f"{own}/{it}" for it in ["start", "hibernate", "sql", "catalog", "spark-ui"])]
    return [("GET", path, None) for path in reads] + [
        ("POST", path, {"text": "select", "session": new_id()}) for path in writes
    ]


def test_someone_without_rights_gets_nothing_from_any_route(team, chromium):
    cluster = team.stub()
    team.pool(standby=0), team.job(template={"clusterRef": {"name": "etl"}, "sql": {"text": "select"}})
    Client(cluster).sql("select secret")
    record = cluster.record("secret", "Succeeded")["metadata"]["name"]
    cluster.cli("stop")
    token = team.account("stranger")
    stranger, anonymous, forged = api(token), api(""), api("not-a-token")
    named, lists = routes(cluster, record), ["clusters", "overview", "executions", "executions.csv", "usage?days=7"]

    source = (ROOT / "src/console/mod.rs").read_text() + (ROOT / "src/operator/api.rs").read_text()
    tried = {path.split("?")[0].rsplit("/", 1)[-1] for path in [*(it[1] for it in named), *lists]}
    assert set(re.findall(r'\.route\("/([\w.-]+)"', source)) - tried == {"metrics"}, "a route is not tried here"

    for method, path, body in named:
        codes = [it.request(method, path, json=body).status_code for it in (stranger, anonymous, forged)]
        assert codes == [403, 401, 401], path
        assert stranger.request(method, path.replace("etl", "other"), json=body).status_code == 403
    for path in lists:
        assert not re.search("etl|small|nightly|secret", stranger.get(path).raise_for_status().text), path
        assert anonymous.get(path).status_code == 401
    assert stranger.get(f"{browser.URL}/spark-ui/{'0' * 32}/jobs/").status_code == 403

    page = behind_a_proxy(chromium, token)
    for path, words in [
        ("executions", "No clusters to show"),
        (f"executions?cluster={cluster.id}", "may not read executions"),
        (f"executions?execution={record}.{team.name}", "may not read executions"),
        (f"sql?cluster={cluster.id}&from={record}.{team.name}", "may not connect"),
        ("overview", "There are none that you may see"),
    ]:
        page.goto(f"/console/{path}")
        expect(page.locator("body")).to_contain_text(words)
        assert "secret" not in page.content()
    page = behind_a_proxy(chromium, "")
    page.goto("/")
    expect(page.locator("main")).to_contain_text("You are not signed in")
    assert (cluster.phase, cluster.status["starts"]) == ("Hibernated", 1)


def test_each_role_gets_its_own_buttons(team, chromium):
    cluster = team.stub(state="Hibernated").until("Hibernated")
    viewer, admin = team.account("viewer", "rekindle-viewer"), team.account("admin", "rekindle-admin")
    pages = [behind_a_proxy(chromium, token) for token in (viewer, team.token, admin)]
    for page in pages:
        page.goto("/")
        expect(page.get_by_label("Cluster", exact=True).last).to_contain_text(f"{cluster.id} · Hibernated")
        expect(button(page, "Open Spark UI")).to_be_disabled()
    expect(button(pages[0], "Start")).to_be_disabled()
    expect(pages[0].locator("main")).to_contain_text("rekindle-records")
    button(pages[1], "Start").click()
    expect(pages[1].locator(".bar")).to_contain_text(re.compile(r"idle for \d+s · sleeps in 29m"))
    expect(button(pages[1], "Hibernate")).to_be_disabled()
    button(pages[2], "Hibernate").click()
    cluster.until("Hibernated")
    button(pages[2], "Cluster activity").click()
    expect(pages[2].locator("dialog tbody tr")).to_have_text(
        [re.compile("Hibernate.*Request"), re.compile("Start.*Request.*jvm")]
    )
    assert cluster.get()["metadata"]["generation"] == 1


def test_people_cancel_their_own_queries_and_runners_anyone_s(team):
    cluster, reader = team.stub(), team.account("reader", "rekindle-user", "rekindle-records")
    streams = [
        Client(cluster, token).submit(f"select {word} sleep 200") for word, token in [("own", reader), ("other", None)]
    ]
    own, other = (
        f"namespaces/{team.name}/executions/{cluster.record(word, 'Running')['metadata']['name']}/cancel"
        for word in ["own", "other"]
    )
    assert [api(reader).post(path).status_code for path in (other, own)] == [403, 202]
    cluster.record("own", "Cancelled")
    assert api(team.account("runner", "rekindle-runner")).post(other).status_code == 202
    cluster.record("other", "Cancelled")
    assert all(eventually(stream.done) for stream in streams)


def test_the_grid_pages_sorts_and_updates_by_keyboard(team, chromium):
    cluster = team.stub().until("Running")
    client = Client(cluster)
    for number in range(55):
        client.sql(f"select n{number} " + "x " * 3000 + f"from t{number}z")
    page = behind_a_proxy(chromium, team.account("admin", "rekindle-admin"))
    page.goto("/")
    queries = page.locator("td.query")
    expect(page.locator(".pager")).to_contain_text("55 executions")
    expect(queries).to_have_count(50)
    button(page, "Next").press("Enter")
    expect(queries).to_have_text([re.compile(f"n{number} ") for number in range(4, -1, -1)])
    button(page, "Start time").press("Enter")
    expect(queries.first).to_contain_text("n0 ")
    expect(button(page, "Start time")).to_be_focused()
    client.sql("select slowest sleep 3")
    button(page, "Elapsed").press("Enter")
    expect(queries.first).to_contain_text("slowest")
    page.get_by_label("Text").fill("T31Z select")
    expect(queries).to_have_text([re.compile("n31 ")])
    link = page.locator("td.id a")
    link.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("from t31z")
    page.keyboard.press("Escape")
    expect(link).to_be_focused()


def test_the_overview_has_each_kind(team, chromium):
    team.stub().until("Running"), team.stub("broken", {"driver": {"cores": "two"}}), team.pool(standby=0)
    team.job(schedule="0 3 1 1 *", template={"clusterRef": {"name": "etl"}, "sql": {"text": "select"}})
    page = behind_a_proxy(chromium, team.account("admin", "rekindle-admin"))
    page.goto("/console/overview")
    rows = ["broken.*Unavailable.*driver.cores", "etl.*Running", "small.*Empty", "nightly.*Scheduled.*Jan 1, 03:00"]
    expect(page.locator("tbody tr")).to_have_text([re.compile(row) for row in rows])


@pytest.mark.parametrize("way", ["proxy", "command"])
def test_neither_another_site_nor_the_spark_ui_can_act_as_the_viewer(team, chromium, tmp_path, way):
    cluster, token = team.stub().until("Running"), team.account("admin", "rekindle-admin")
    config = write_kubeconfig(tmp_path / "config", team.name, {"token": token})
    proxy = login.proxied(team.token_of("admin", audiences=["rekindle"]), tmp_path)
    with proxy if way == "proxy" else browser.opened("--kubeconfig", str(config)) as url:
        page = chromium.new_context().new_page()
        page.goto(url)
        with page.context.expect_page() as opening:
            button(page, "Open Spark UI").click()
        ui = opening.value
        expect(ui.locator("body")).to_contain_text("x-forwarded-context")
        assert not re.search("token|cookie|key", ui.inner_text("body"))
        assert "planted" not in [cookie["name"] for cookie in page.context.cookies()]
        assert ui.evaluate("[origin, opener, document.referrer, localStorage.getItem('key')]") == [
            "null",
            None,
            "",
            None,
        ]

        root = page.url.split("/console/")[0]
        stop = f"{root}/api/v1/namespaces/{team.name}/clusters/etl/hibernate"
        elsewhere = page.context.new_page()
        elsewhere.goto("http://10.200.0.1:8081/")
        for other in (ui, elsewhere):
            for options in [{"mode": "no-cors"}, {"headers": {"x-requested-with": "console"}}]:
                other.evaluate(
                    "([url, options]) => fetch(url, {method: 'POST', ...options}).catch(() => {})", [stop, options]
                )
            assert (
                other.evaluate("url => fetch(url).then(it => it.text(), () => null)", f"{root}/api/v1/clusters") is None
            )
        assert httpx.get(f"{root}/api/v1/clusters").status_code == 401
        for headers in [{"sec-fetch-site": "same-site"}, {"sec-fetch-site": "cross-site"}]:
            assert api(token).get("clusters", headers=headers).status_code == 403
        throughout(lambda: cluster.phase == "Running", 3)

        kube.delete(team.name, "rolebindings", "admin-rekindle-admin")
        if way == "command":
            eventually(lambda: ui.reload().status == 403, 40, 1)
