"""The console in Chromium, opened with `rekindle console`, on real Spark."""

import datetime
import re

import httpx
import pytest
from playwright.sync_api import expect

from harness import browser, kube
from harness.browser import button, downloaded
from harness.kube import eventually, throughout
from harness.spark import connect
from harness.team import FAST_IMAGE, Team

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def cluster():
    team = Team()
    team.claim("lake")
    runtime = {
        "image": FAST_IMAGE,
        "executors": {"max": 1},
        "catalogs": [{"name": "lake", "iceberg": {"volumeClaimName": "lake"}}],
        "eventLog": {"volumeClaimName": "lake", "historyServer": "http://history.example.com/"},
    }
    cluster = team.cluster(runtime=runtime)
    spark = connect(cluster.url(";origin=nightly"))
    spark.sql(f"CREATE TABLE lake.db.rides (`{MARKUP}` string, fare decimal(9, 2))")
    spark.sql("SELECT id % 3 AS key, count(*) FROM range(100) GROUP BY key").collect()
    with pytest.raises(Exception, match="cannot be found"):
        spark.sql(f"SELECT * FROM `{MARKUP}`").collect()
    with pytest.raises(Exception, match="PARSE"):
        cluster.cli("sql", "=1+1")
    cluster.record("=1+1", "Failed")
    yield cluster
    team.close()


@pytest.fixture
def page(cluster, chromium):
    context = chromium.new_context(permissions=["clipboard-read", "clipboard-write"])
    faults = []
    context.on("weberror", lambda error: faults.append(f"{error.page.url}: {error.error}"))
    context.on("dialog", lambda dialog: faults.append(dialog.message))
    with browser.opened(cluster.id) as url:
        page = context.new_page()
        page.goto(url)
        yield page
        assert not faults and not page.locator("main img, dialog img").count()
        context.close()


def run(page, text):
    page.get_by_label("SQL", exact=True).fill(text)
    expect(button(page, "Run")).to_be_enabled()
    page.keyboard.press("Control+Enter")
    return page.get_by_label("Output")


def test_each_filter_is_kept_in_the_url(page, cluster):
    today, rows = datetime.datetime.now().astimezone().date(), page.locator(".grid tbody tr")
    days = [str(today + datetime.timedelta(days=days)) for days in (-2, 0, 1)]
    for label, value, count in [
        ("Status", "Failed", 2),
        ("Started by", f"system:serviceaccount:{cluster.team.name}:ada", 3),
        ("Origin", "cli", 1),
        ("Start date", days[2], 0),
        ("End date", days[0], 0),
        ("End date", days[1], 4),
        ("Text", "group BY", 1),
        ("Text", "table_or_view_not_found", 1),
    ]:
        expect(rows).to_have_count(4)
        control = page.get_by_label(label, exact=True)
        control.select_option(value) if label in ("Status", "Started by", "Origin") else control.fill(value)
        page.wait_for_url(re.compile("&"))
        for _ in range(2):
            expect(page.locator("main")).to_contain_text(f"{count} execution" if count else "No execution matches")
            expect(control).to_have_value(value)
            page.reload()
        button(page, "Clear").click()
    page.get_by_label("Status", exact=True).select_option("Failed")
    expect(rows).to_have_count(2)
    assert [row[-1] for row in downloaded(page, "Export CSV")] == ["query", "'=1+1", f"SELECT * FROM `{MARKUP}`"]
    expect(page.locator(".plot .awake, .plot .failed").last).to_be_visible()


def test_details_have_the_text_the_error_and_the_stages(page, cluster):
    details = page.get_by_role("dialog")
    page.locator("td.query", has_text="onerror").first.click()
    expect(details).to_contain_text(re.compile(f"{cluster.id}.*spark_catalog.*default.*TABLE_OR_VIEW_NOT_FOUND"))
    for what, words in [("query", f"SELECT * FROM `{MARKUP}`"), ("error", f"`{MARKUP}` cannot be found")]:
        button(page, f"Copy the {what}").click()
        eventually(lambda words=words: words in page.evaluate("navigator.clipboard.readText()"))
    button(page, "Close").click()
    page.locator("td.query", has_text="AS key").click()
    expect(details.get_by_label("Jobs and stages")).to_contain_text(re.compile(r"Job \d+succeeded.*Stage \d+complete"))
    page.get_by_role("link", name="Open in SQL editor").click()
    expect(page.get_by_label("SQL", exact=True)).to_have_value(re.compile("GROUP BY key"))
    expect(page.locator(".editor .keyword").first).to_have_text("SELECT")


def test_every_page_of_the_spark_ui_loads_and_its_links_stay_inside(page):
    with page.context.expect_page() as opening:
        button(page, "Open Spark UI").click()
    ui, failed = opening.value, []
    ui.wait_for_load_state()
    ui.on("response", lambda response: response.status >= 400 and failed.append(response.url))
    ui.on("requestfailed", lambda request: "ABORTED" in request.failure or failed.append(request.url))
    root = ui.url.removesuffix("jobs/")
    for tab, link, drawn in [
        ("Jobs", "jobs/job", "#dag-viz-graph svg"),
        ("Stages", "stages/stage", "#active-tasks-table tbody tr"),
        ("Storage", "", "h3"),
        ("Environment", "", "table"),
        ("Executors", "", "#active-executors-table tbody tr"),
        ("SQL / DataFrame", "SQL/execution", "#plan-viz-graph svg"),
        ("Connect", "connect/session", "h3"),
    ]:
        ui.locator(".navbar").get_by_role("link", name=tab).click()
        if link:
            ui.locator(f"table a[href*='{link}']").first.click()
        ui.wait_for_load_state()
        if tab == "Jobs":
            ui.locator("#job-dag-viz").click()
        expect(ui.locator(drawn).first).to_be_attached()
        links = ui.evaluate("[...document.querySelectorAll('a[href]')].map(it => it.href)")
        assert not [
            it for it in [ui.url, *links] if not it.startswith((root, "javascript:", "https://spark.apache.org"))
        ]
    assert not failed


def test_the_editor_gives_typed_bounded_results_and_cancels(page, cluster):
    page.get_by_role("link", name="SQL editor").click()
    output = run(
        page, f"SELECT 9007199254740993 AS `=big`, -1.50 AS fare, NULL AS none, '{MARKUP}' AS a, '@SUM(1)' AS b"
    )
    expect(output.locator("td")).to_have_text(["9007199254740993", "-1.50", "NULL", MARKUP, "@SUM(1)"])
    expect(output.locator("th .type")).to_have_text(["bigint", "decimal(3,2)", "void", "string", "string"])
    assert downloaded(page, "Download CSV") == [
        ["'=big", "fare", "none", "a", "b"],
        ["9007199254740993", "-1.50", "", MARKUP, "'@SUM(1)"],
    ]
    expect(run(page, "SELECT * FROM range(1000000000)")).to_contain_text("Only the first 1,000 rows")
    expect(run(page, "SELECT 1; SELEC 2")).to_contain_text("In statement 2 of 2")

    for name, press in [("here", lambda: button(page, "Cancel").click()), ("there", None)]:
        run(page, f"SELECT max(sha1(CAST(id AS STRING))) AS {name} FROM range(100000000000)")
        record = cluster.record(f"AS {name}", "Running")
        if press:
            press()
        else:
            other = page.context.new_page()
            other.goto(
                page.url.split("sql?")[0] + f"executions?execution={record['metadata']['name']}.{cluster.team.name}"
            )
            button(other, "Cancel").click()
        assert cluster.record(f"AS {name}", "Cancelled")["spec"]["origin"] == "sql-editor"


def test_a_sleeping_cluster_is_woken_by_a_query_and_not_by_browsing(page, cluster):
    page.get_by_role("link", name="SQL editor").click()
    expect(run(page, "CREATE TEMP VIEW kept AS SELECT 'still here' AS text")).to_contain_text("succeeded")
    button(page, "Hibernate").click()
    cluster.until("Hibernated")
    page.reload()
    tree = page.get_by_role("complementary")
    tree.get_by_text("lake", exact=True).click()
    expect(tree).to_contain_text("Start it to browse")
    throughout(lambda: not cluster.pods(), 2)
    output = run(page, "SELECT * FROM kept")
    expect(output).to_contain_text("The cluster is starting. The query will run when it is ready.")
    expect(output.locator("td")).to_have_text(["still here"], timeout=120_000)
    for name in ["db", "rides"]:
        tree.get_by_text(name, exact=True).click()
    expect(tree.locator(".column")).to_have_text([f"{MARKUP}string", "faredecimal(9,2)"])


def test_a_history_server_has_the_ui_of_a_driver_that_has_gone(page, cluster):
    cluster.cli("stop")
    page.locator("td.query", has_text="AS key").click()
    link = page.get_by_role("link", name="History Server").get_attribute("href")
    assert link.startswith("http://history.example.com/history/etl-rk")
    container = {
        "name": "history",
        "image": "sandbox/spark:4.1.4",
        "args": ["/opt/spark/bin/spark-class", "org.apache.spark.deploy.history.HistoryServer"],
        "env": [{"name": "SPARK_HISTORY_OPTS", "value": "-Dspark.history.fs.logDirectory=/lake/events"}],
        "volumeMounts": [{"name": "lake", "mountPath": "/lake"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": "lake", "persistentVolumeClaim": {"claimName": "lake"}}],
        "securityContext": {"runAsUser": 185, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    kube.create(cluster.team.name, "pods", {"metadata": {"name": "history"}, "spec": spec})
    server = eventually(lambda: kube.get(cluster.team.name, "pods", "history")["status"].get("podIP")) + ":18080"

    def finished():
        try:
            return (
                link.split("/")[4]
                in httpx.get(f"http://{server}/api/v1/applications?status=completed", timeout=30).text
            )
        except httpx.TransportError:
            return False

    eventually(finished, 120, 1)
    assert (
        "Completed Jobs"
        in httpx.get(link.replace("history.example.com", server), timeout=60, follow_redirects=True).text
    )
