"""The iterations of runs on paper, which know their own."""

import random

import pytest
from harness import ROOT, Tracer
from iterations.loops import counts, findings, halo, spmd
from predict.paper import MS, PaperRun, receive, reduce, send, work
from stats.runs import ask, event, make

STEPS = 60


def plain(rank):
    for _ in range(STEPS):
        yield work(5)
        yield reduce()


def with_start_up(rank):
    for _ in range(30):
        yield work(0.01)
        yield reduce()
    yield work(200)
    for _ in range(STEPS):
        yield from halo(rank)
        yield work(5)
        yield reduce()
    for _ in range(10):
        yield reduce()


def with_output(rank):
    for step in range(1, STEPS + 1):
        yield work(5)
        yield from halo(rank)
        if step % 10 == 0:
            yield work(20)
            yield reduce()


def with_solver(rank):
    chance = random.Random(1)
    for _ in range(STEPS):
        yield work(3)
        yield from halo(rank, 1000)
        yield from halo(rank, 2000)
        for _ in range(chance.randint(5, 40)):
            yield from halo(rank)
            yield work(0.5)
            yield reduce()


def with_solver_and_output(rank):
    chance = random.Random(2)
    for step in range(1, STEPS + 1):
        yield work(3)
        yield reduce()
        yield reduce()
        for _ in range(chance.randint(15, 30)):
            yield from halo(rank)
            yield work(0.5)
            yield reduce()
        if step % 10 == 0:
            yield from [receive(1), receive(2), work(30)] if rank == 0 else [send(0, 9000)]


def with_stages(rank):
    for _ in range(STEPS):
        for _ in range(3):
            yield from halo(rank)
            yield work(2)
        yield reduce()


def with_particles(rank):
    """Every call of a step is like the others, and there are two stretches of work."""
    for step in range(STEPS):
        size = 1000 + 8 * (step // 12)
        if step % 12 == 0:
            yield reduce()
        for part, ms in enumerate([0.1, 3, 0.1, 4]):
            yield work(ms)
            yield from halo(rank, size * (part + 1))


def with_changing_calls(rank):
    for step in range(STEPS):
        yield work(5)
        for _ in range(2 if step < 25 else 3):
            yield from halo(rank)
        yield from [reduce()] * (1 if step < 25 else 2)


def with_frequent_sorting(rank):
    """Particles are sorted ever more often, and that takes longer than a step."""
    for step in range(STEPS):
        if step % (5 if step < 20 else 2) == 0:
            yield from [*halo(rank, 4), work(4)]
        yield from [work(1), *halo(rank), *halo(rank), *[reduce()] * 5]


def after_another_loop(rank):
    """As LAMMPS's `run` and `minimize`. The first loop now and then sorts its particles."""
    for step in range(150):
        yield from [work(1), *halo(rank), *halo(rank), reduce()]
        yield from [reduce(), reduce(), *halo(rank, 1000 + step)] * (step % 5 == 0)
    for _ in range(STEPS):
        for reductions in (6, 3):
            yield from [work(3), *halo(rank), *halo(rank), *[reduce()] * reductions]


@pytest.mark.parametrize(
    "script",
    [
        plain,
        with_start_up,
        with_output,
        with_solver,
        with_solver_and_output,
        with_stages,
        with_particles,
        with_changing_calls,
        with_frequent_sorting,
        after_another_loop,
    ],
)
def test_the_time_step_is_found(trace, written, script):
    assert counts(trace, written(spmd(script))) == {"model": {STEPS}}


def test_iterations_follow_each_other_and_leave_out_start_up(trace, written):
    run = spmd(with_start_up)
    rows = ask(trace, "sql", written(run), "SELECT * FROM iterations WHERE rank = 1")
    steps = [(start, end) for start, end, *_ in run.works[1] if end - start == 5 * MS]
    assert [row["iteration"] for row in rows] == list(range(STEPS))
    for row, later, (start, end) in zip(rows, rows[1:], steps):
        assert row["end"] == later["start"] == row["start"] + row["duration"]
        assert start - MS // 10 <= row["start"] <= start and end <= row["end"]


def test_a_run_without_a_loop_has_none(trace, written):
    def script(rank):
        yield from [work(100), reduce(), work(300), *halo(rank), work(50), reduce()]

    assert counts(trace, written(spmd(script))) == {}
    assert ask(trace, "stats", "paper", "-r", "iterations") == []


def test_a_short_burst_of_calls_is_no_main_loop(trace, written):
    def script(rank):
        yield from [work(0.01), reduce()] * 50
        yield from [work(900), reduce()]

    assert counts(trace, written(spmd(script))) == {}


def test_coupled_programs_have_periods_of_their_own(trace, written):
    def component(rank, first, steps_an_exchange, ms):
        for step in range(1, 20 * steps_an_exchange + 1):
            yield work(ms)
            yield from halo(rank, ranks=2, first=first)
            if step % steps_an_exchange == 0:
                yield from [send(rank + 2 - first, 4000), receive(rank + 2 - first)]

    ocean = [("ocean", component(rank, 0, 2, 6)) for rank in range(2)]
    air = [("air", component(rank, 2, 6, 2)) for rank in range(2)]
    assert counts(trace, written(PaperRun(ocean + air))) == {"ocean": {40}, "air": {120}}


def test_steps_without_a_call_are_counted_by_their_work(trace, written):
    def component(other, sends, receives):
        for step in range(STEPS):
            yield from [receive(other)] * (step % receives == receives - 1 and step > 0)
            yield work(10)
            yield from [send(other, 100 * sends)] * (step % sends == 0)

    run = PaperRun([("ocean", component(1, 2, 3)), ("air", component(0, 3, 2))])
    assert counts(trace, written(run)) == {"ocean": {STEPS}, "air": {STEPS}}


def nested(rank):
    for step in range(20):
        for _ in range(5):
            yield work(12, "main;advance;sweep", "sweep")
            yield from halo(rank)
        yield work(25, "main;advance;diagnose")
        yield reduce()


@pytest.mark.parametrize(
    "marker, count",
    [("sweep", 100), ("swe*", 100), ("MPI_Allreduce", 20), ("MPI_Recv", 100), ("diagnose", 20)],
)
def test_the_user_may_name_the_iteration(trace, written, marker, count):
    report = written(spmd(nested))
    assert counts(trace, report, "--iteration", marker) == {"model": {count}}
    [row] = ask(trace, "stats", report, "-r", "iterations", "--iteration", marker)
    assert row["iterations"] == count


def test_a_marker_that_the_report_lacks_is_an_error(trace, written):
    report = written(spmd(plain))
    for command in (["analyze"], ["stats", "-r", "iterations"], ["diff", report]):
        error = trace(*command, report, "--iteration", "it's gone:3", status=2).stderr
        assert "has no range, call, kernel, function or FILE:LINE `it's gone:3`" in error
        assert "needs the name" in trace(*command, report, "--iteration", "", status=2).stderr


def test_ranges_with_numbers_are_one_loop(trace):
    ranges = [event("nvtx", f"step {step}", step * MS, step * MS + MS - 9) for step in range(30)]
    make(trace, ("train", ranges), end=31 * MS)
    assert counts(trace, "made") == {"train": {30}}


@pytest.mark.parametrize("layers", [4, 6, 24])
def test_the_layers_of_a_network_are_no_steps(trace, layers):
    layer = [(f"layer_call{at % 11}", 10) for at in range(20)]
    rest = [("loss", 10), ("mean", 10), ("backward", 10), ("adam0", 400 * layers)]
    step = [("copy", 100), *layer * layers, *rest, *[(f"adam{at}", 10) for at in range(1, 7)]]
    events, now = [], 0
    for name, gap_us in step * 20:
        now += gap_us * 1000 + 5000
        events.append(event("cuda", name, now - 5000, now))
    make(trace, ("train", events), end=now + MS)
    assert counts(trace, "made") == {"train": {20}}


def training(trace, script):
    """Makes a report of calls, each with the us of work before it and the us that it takes.
    Returns when each name first starts."""
    events, starts, now = [], {}, 0
    for name, work_us, own_us in script:
        start = now + work_us * 1000
        now = start + own_us * 1000
        starts.setdefault(name, start)
        events.append(event("cuda", name, start, now))
        if name.startswith("forward"):
            events.append(event("gpu", "convolve", now, now + 5000))
    make(trace, ("train", events), end=now + MS)
    return starts


def training_steps():
    """As PyTorch's on a GPU. The first loads its kernels. Every 10th reads the loss, and so waits
    for the work of all ten; the first of those takes memory for it."""
    kernels = [f"forward{at}" for at in range(7)] * 6 + [f"update{at}" for at in range(11)]
    for step in range(STEPS):
        yield "cudaMemcpyAsync", 50, 5
        for at, kernel in enumerate(kernels):
            if step == 0 and kernel not in kernels[:at]:
                yield "cuLibraryLoadData", 10_000, 5000
            # Another thread launches the backward pass meanwhile.
            yield kernel, 2000 if kernel == "update0" else 15, 5
        if step == 9:
            yield "cudaHostAlloc", 50, 5
        if step % 10 == 9:
            yield from [("cudaMemcpyAsync", 50, 5), ("cudaStreamSynchronize", 1, 40_000)]


def test_a_long_start_up_with_calls_of_the_loop_is_left_out(trace):
    weights = [("cudaMemcpyAsync", 20, 5), ("cudaStreamSynchronize", 1, 5)] * 12
    starts = training(trace, [*weights, ("cudaHostAlloc", 4_000_000, 5), *training_steps()])
    rows = ask(trace, "sql", "made", "SELECT * FROM iterations")
    assert len(rows) == STEPS
    assert starts["cudaHostAlloc"] < rows[0]["start"] <= starts["forward0"]
    assert findings(trace, "made") == []


def test_the_loop_that_feeds_the_gpu_beats_a_longer_one_of_start_up(trace):
    shards = [("cudaMalloc", 200_000, 5), ("cudaMemcpy", 20, 5)] * 20
    training(trace, [*shards, *training_steps()])
    assert counts(trace, "made") == {"train": {STEPS}}


@pytest.fixture(scope="module")
def stepper(prefix, workloads, tmp_path_factory):
    """Runs of 30 steps of 5 sweeps."""
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("stepper"))
    program = workloads.build("iterations/stepper.c", compiler="mpicc.openmpi")
    for name, options in {"paths": ["--call-paths", "all"], "default": []}.items():
        trace(*options, "-o", name, "mpirun.openmpi", "-n", "2", program)
    return trace


def line_of(text):
    lines = (ROOT / "tests/workloads/iterations/stepper.c").read_text().splitlines()
    return f"stepper.c:{1 + next(at for at, line in enumerate(lines) if text in line)}"


@pytest.mark.parametrize("report", ["paths", "default"])
def test_a_function_or_a_line_names_the_iteration(stepper, report):
    markers = {
        "time_step": 30,
        "sweep": 150,
        line_of("MPI_Allreduce"): 30,
        line_of("sweep();"): 150,
    }
    for marker, count in markers.items():
        assert counts(stepper, report, "--iteration", marker) == {"stepper": {count}}, marker
