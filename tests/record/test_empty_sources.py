"""The reason that is given for an empty source is true."""

VARIABLE = "NVTX_INJECTION64_PATH"


def told(trace):
    return dict(trace.report().rows("SELECT code, message FROM diagnostics"))


def test_another_tool_has_nvtx(trace, subject):
    done = trace("-t", "nvtx", subject, "plain", 5, env={VARIABLE: "/other.so"})

    assert f"{VARIABLE} names another tool, '/other.so'" in done.stderr
    assert list(told(trace)) == ["other-injection"]


def test_the_program_cleared_the_variable(trace, subject):
    trace("-t", "nvtx", subject, "unset", VARIABLE, "plain", 5)

    assert f"cleared {VARIABLE}" in told(trace)["empty-nvtx"]


def test_the_calls_may_have_come_before_the_delay(trace):
    trace("-t", "nvtx", "--delay", "0.01", "sleep", "0.5")

    assert "--delay" in told(trace)["paused"]
    assert "while capture was on" in told(trace)["empty-nvtx"]


def test_the_calls_may_have_come_outside_the_range(trace, subject):
    trace("-t", "nvtx,mpi", "-c", "nvtx", "-p", "plain", subject, "plain", 1)

    assert "--capture-range" in told(trace)["paused"]
    assert "while capture was on" in told(trace)["empty-mpi"]


def test_the_calls_may_have_been_in_the_lost_end_of_the_log(trace):
    trace("-t", "nvtx", "--no-merge", "sleep", "0.3")
    [log] = trace.folder.glob("*.ranks/*.log")
    log.write_bytes(log.read_bytes()[:-1])
    trace.merged()

    assert "among those that were kept" in told(trace)["empty-nvtx"]
