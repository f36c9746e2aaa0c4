"""`--start-later`, `trace start` and `trace stop`."""

import signal
import time

import pytest
from clock.truth import MS
from harness import USER, become_user, finish, run, wait_until
from processes import signal_group

WINDOW_S = 0.3


def record_windows(job, count):
    orders = []
    for _ in range(count):
        orders.append(job.order("start"))
        time.sleep(WINDOW_S)
        orders.append(job.order("stop"))
    return orders


def assert_windows(job, report, orders):
    """Each rank switched while the command ran, and within 10 ms of the others, unless it said
    that some were late. All that lies between is whole, and nothing else is there."""
    edges = [job.edges(report, rank) for rank in job.ranks]
    assert [len(own) for own in edges] == [len(orders)] * len(job.ranks)
    for order, bounds in zip(orders, zip(*edges)):
        earliest, latest = max(low for low, _ in bounds), min(high for _, high in bounds)
        print(f"after {(latest - order.given_ns) / MS:.0f} ms, to {(latest - earliest) / MS} ms")
        assert order.given_ns < latest and earliest < order.returned_ns
        assert earliest - latest < 10 * MS or "late" in order.stderr
    for start, stop in zip(orders[::2], orders[1::2]):
        job.assert_whole(report, job.steps_between(start.returned_ns, stop.given_ns))
    spans = report.rows(
        "SELECT count(*) FROM recorded JOIN processes USING (process_id)"
        " WHERE program = 'stepper' GROUP BY process_id"
    )
    assert spans == [(len(orders) // 2,)] * len(job.ranks)
    assert not report.rows("SELECT * FROM diagnostics WHERE severity != 'info'")


def test_windows_open_and_close_on_all_ranks_at_once(local_job):
    job = local_job("--start-later", TICKS="1").await_ranks()
    assert job.order("stop").stdout == "recording was already off on 2 ranks\n"
    orders = record_windows(job, 2)
    assert [order.stdout for order in orders[:2]] == [
        "recording started on 2 ranks on 1 host\n",
        "recording stopped on 2 ranks on 1 host\n",
    ]
    assert_windows(job, job.end(), orders)


def test_hosts_with_wrong_clocks_act_at_one_instant(cluster_job):
    job = cluster_job("--start-later", TICKS="1").await_ranks()
    orders = record_windows(job, 2)
    assert orders[0].stdout == "recording started on 6 ranks on 3 hosts\n"
    assert not any("probes" in order.stderr for order in orders)
    assert len(list(job.trace.folder.glob("run.ranks/.run/control/host-*"))) == 3
    assert_windows(job, job.end(), orders)


def test_a_run_that_is_never_started_ends_with_a_warning(trace, subject):
    done = trace("--start-later", subject, "plain", "3")
    assert "warning" in done.stderr and "`trace start`" in done.stderr
    assert trace.report().value("SELECT count(*) FROM events") == 0
    assert trace.report().value("SELECT count(*) FROM recorded") == 0


@pytest.mark.parametrize("option, word, marks", [("true", "start", 3), ("false", "stop", 0)])
def test_a_later_launch_follows_the_latest_order(trace, subject, option, word, marks):
    script = f"touch ready; until test -e go; do sleep 0.05; done; mpirun.openmpi -n 1 {subject}"
    job = trace.start("-o", "run", f"--start-later={option}", "sh", "-c", f"{script} plain 3")
    try:
        wait_until((trace.folder / "ready").exists)
        trace(word, "run")
    finally:
        (trace.folder / "go").touch()
        finish(job)
    assert trace.report("run").value("SELECT count(*) FROM events") == marks


def test_a_job_that_is_not_running_is_an_error(trace, subject):
    assert "there is no report" in trace("start", "run", status=2).stderr
    trace("-o", "lone", subject, "plain", "3")
    trace("-o", "ranks", "mpirun.openmpi", "-n", "2", subject, "plain", "3")
    for name in ("lone", "ranks"):
        assert f"{name} is not running" in trace("stop", name, status=2).stderr


def test_only_the_owner_gives_orders(prefix, site, trace):
    trace.folder = site
    job = trace.start("-o", "run", "sleep", "60")
    try:
        wait_until(lambda: list(site.glob("run.ranks/.run/control/host-*")))
        assert (site / "run.ranks/.run/control").stat().st_mode & 0o077 == 0
        if run(["id", "-u"], site).stdout != "0\n":
            pytest.skip(f"only root can become {USER}")
        run(["cp", trace.path, site], site)
        done = run([*become_user(site / "home"), "./trace", "stop", "run"], site, status=2)
        assert "only its owner" in done.stderr
    finally:
        signal_group(job, signal.SIGTERM)
        finish(job, status=None)
