"""The SQL console keeps what is typed, explains the views, and gives its rows away."""

from harness import wait_until

DRAFT = "SELECT 'unfinished"


def typed(page):
    return page.element("#query").get_property("value")


def test_a_draft_is_kept(page, view, story):
    page.open(view(story).url, tab="sql", sql="SELECT 1")
    page.await_text("#results", "1 row")
    page.element("#query").clear()
    page.element("#query").send_keys(DRAFT)
    page.element("#views").click()
    page.element("nav button", "Overview").click()
    page.driver.back()
    assert typed(page) == DRAFT

    page.element("#schema summary", "efficiency").click()
    page.element("#schema [open] button").click()
    page.await_text("#results th", "load_balance")
    page.driver.refresh()
    page.element("#draft").click()
    assert typed(page) == DRAFT


def test_every_view_and_table_is_described(page, view, story, trace):
    page.open(view(story).url, tab="sql")
    page.element("#views").click()
    page.await_text("#schema summary", "What trace analyze reports")
    listed = trace("sql", story.path, "--schema", "--format", "csv").stdout.splitlines()[1:]
    assert set(page.texts("#schema summary code")) == {line.split(",")[0] for line in listed}
    assert all(page.texts("#schema summary .hint"))
    page.element("#schema input").send_keys("serialisation")
    assert page.texts("#schema summary code") == ["efficiency"]


def test_long_values_take_one_line_and_the_rows_can_be_taken_away(page, view, story, trace):
    sql = "SELECT name, printf('%.5000c', 'x') AS long FROM events WHERE name LIKE '%odd%'"
    expected = trace("sql", story.path, sql, "--format", "csv").stdout
    page.open(view(story).url, tab="sql", sql=sql)
    assert page.element("#results tr", "xxx").rect["height"] < 40
    page.element("#results .clipped", "xxx").click()
    assert page.element("#results tr", "xxx").rect["height"] > 100

    where = {"behavior": "allow", "downloadPath": str(trace.folder)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", where)
    page.element("#results button", "Download").click()
    wait_until(lambda: (trace.folder / "query.csv").exists())
    assert (trace.folder / "query.csv").read_text() == expected
    page.element("#results button", "Copy").click()
    page.await_text("#results .hint", "Copied")


def test_csv_is_guarded_and_bounded(view, story):
    assert view(story).route("csv", "DELETE FROM _events")[0] == 400
    endless = "WITH n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT hex(zeroblob(5000)) FROM n"
    status, answer = view(story, "--time-limit", "100s").route("csv", endless)
    assert status == 400 and b"64 MiB" in answer
