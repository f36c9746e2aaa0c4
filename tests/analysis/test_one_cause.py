"""One cause is one finding, with the right cost, place and advice, on made-up runs."""

import re

import pytest
from analysis.planted import analyze, of_kind
from analysis.stepped import MS, Stepped
from stats.runs import event, make

STEPS = 40


def findings(trace, work, *options, programs="pp", steps=STEPS, start_up=None, **writing):
    Stepped(programs, steps, work, start_up).write(trace, **writing)
    return analyze(trace, *options, name="made")["findings"]


def blame(finding):
    return tuple(finding[key] for key in ("cause_ranks", "ranks", "cause", "cause_function"))


def ms(value, steps=1):
    """The first or last step may fall outside the main loop."""
    return pytest.approx(value * MS, rel=1.001 * steps / STEPS)


def uneven(rank, step):
    return [("main;solve", 20 if rank == 0 else 10)]


def test_an_imbalance_costs_the_gap_between_the_ranks(trace):
    """Rank 1 waits 10 ms in six steps, and rank 0 waits 4 ms in the other two."""
    [finding] = findings(
        trace,
        lambda rank, step: [("main;solve", 30 + (rank == 0) * (-4 if step % 4 == 1 else 10))],
        steps=8,
    )
    assert blame(finding) == ([0], [1], "work", "solve")
    assert (finding["cost_ns"], finding["phase"]) == (52 * MS, None)
    assert (finding["cause_file"], finding["cause_line"]) == ("model.c", len("solve"))


def test_waits_that_chance_explains_are_no_finding_unless_they_are_large(trace):
    def varying(lead):
        return lambda rank, step: [("main;solve", 20 + lead * (rank == step % 2))]

    assert findings(trace, varying(4)) == []
    (trace.folder / "made.sqlite").unlink()
    [finding] = findings(trace, varying(20))
    assert blame(finding) == ([0, 1], [0, 1], None, "solve") and "each other" in finding["text"]
    assert finding["cost_ns"] == ms(20 * STEPS, 2)


def test_a_load_that_moves_is_named_and_so_are_those_who_only_wait(trace):
    """The function just before the call is the same on all ranks, and is not to blame."""

    def work(rank, step):
        return [("main;front", 30 * (rank == step // 20)), ("main;solve", 40)]

    [turns] = [each for each in findings(trace, work, programs="ppp") if not each["cause"]]
    assert blame(turns) == ([0, 1], [0, 1, 2], None, "front")
    assert turns["text"].startswith("Ranks 0-1 waited for each other, and kept rank 2 waiting too")


def test_an_imbalance_does_not_also_explain_the_waits_of_chance(trace):
    def work(rank, step):
        return [("main;solve", 20 + 5 * rank if step % 2 else 20 + 40 * (rank == 0))]

    [finding] = [each for each in findings(trace, work) if each["kind"] != "slow-iterations"]
    assert blame(finding) == ([0], [1], "work", "solve")


def test_a_rank_that_only_hands_out_work_is_not_told_to_rebalance(trace):
    def work(rank, step):
        return [("main;solve", 20 * (rank > 0) + 0.1 * (rank == 1 + step % 3))]

    [finding] = findings(trace, work, programs="pppp")
    assert blame(finding) == ([1, 2, 3], [0], "work", "solve")
    assert "If it only hands work out, its waits do no harm" in finding["advice"]


@pytest.mark.parametrize(
    "send_line, receive_line, function",
    [(10, 12, None), (12, 12, None), ("NULL", "NULL", None), (12, 10, "exchange")],
)
def test_a_stretch_that_may_leave_a_function_does_not_blame_it(
    trace, send_line, receive_line, function
):
    """Without samples, the work is known only to lie between a receive and the next send."""
    script = f"""
        DELETE FROM _sample; DELETE FROM _call_path; DELETE FROM _named_path;
        INSERT INTO _frame(frame_id, function, file, line, object) VALUES
            (91, 'main', 'model.c', 3, '/bin/model'),
            (92, 'exchange', 'model.c', {send_line}, '/bin/model'),
            (93, 'exchange', 'model.c', {receive_line}, '/bin/model');
        INSERT INTO _stack(stack_id, caller_id, frame_id) VALUES
            (91, NULL, 91), (92, 91, 92), (93, 91, 93);
        INSERT INTO _named_path VALUES (0, 93), (1, 92);
        WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < {4 * STEPS})
        INSERT INTO _call_path SELECT id, id % 2 FROM ids"""
    # Nine in ten of the receives have no path, as when calls are many.
    script += " WHERE id % 2 OR id % 20 = 2"
    [finding] = findings(trace, uneven, script=script)
    assert blame(finding) == ([0], [1], "work", function)
    assert float(re.search(r"paths show (\d+) ms", finding["text"])[1]) * MS == ms(10 * STEPS, 2)
    assert finding["cause_from_stack"] == finding["cause_to_stack"] == "main;exchange"
    assert ("further out, such as main" in finding["text"]) == (function is None)
    assert finding["advice"].endswith("speed up the code between those calls.")


def test_ranks_with_even_sums_and_different_work(trace):
    def work(rank, step):
        return [("main;solve", 20)] + [(f"main;part{rank}", 4)] * (rank == step % 2)

    [finding] = findings(trace, work)
    assert finding["cause_function"] in ("part0", "part1") and finding["ranks"] == [0, 1]


@pytest.mark.parametrize(
    "second, expected",
    [("refine", [([0, 1], "refine")]), ("output", [([0], "refine"), ([1], "output")])],
)
def test_slow_ranks_are_one_cause_only_if_they_are_slow_in_one_place(trace, second, expected):
    def work(rank, step):
        extra = [(f"main;{second if rank else 'refine'}", 22 - 2 * rank)]
        return [("main;solve", 10)] + extra * (rank == step % 2)

    told = findings(trace, work, programs="pppp")
    told = [each for each in told if "each other" not in each["text"]]
    assert [(each["cause_ranks"], each["cause_function"]) for each in told] == expected
    assert all(each["ranks"][-2:] == [2, 3] for each in told)


@pytest.mark.parametrize(
    "stack, cause, words",
    [
        ("main;save;_IO_file_write;__GI___libc_write", "io", "write less"),
        ("main;save;__fprintf_chk;__vfprintf_internal", "io", "write less"),
        ("main;save;_gfortran_st_write", "io", "write less"),
        ("main;save;_gfortran.so+0x10;__snprintf;__printf_fp_l", "io", "write less"),
        ("main;save;__snprintf;__vfprintf_internal", "work", "Rebalance"),
        ("main;save;[garbage collection]", "gc", "gc.freeze"),
        ("main;save;__memcpy_avx", "work", "Rebalance"),
    ],
)
def test_the_stacks_tell_the_cause(trace, stack, cause, words):
    [finding] = findings(trace, lambda rank, step: [("main;solve", 10), (stack, 10 * rank)])
    assert blame(finding) == ([1], [0], cause, "save") and words in finding["advice"]


@pytest.mark.parametrize(
    "sample_ms, function, is_thin", [(7, "refine", False), (67, "refine", True), (900, None, False)]
)
def test_thin_evidence_is_called_so(trace, sample_ms, function, is_thin):
    def work(rank, step):
        return [("main;solve", 10), ("main;refine", 10 * rank)]

    [finding] = findings(trace, work, sample_ns=sample_ms * MS)
    assert (finding["cause_function"], "a few samples" in finding["text"]) == (function, is_thin)


@pytest.mark.parametrize(
    "read_ms, phases", [(600, ["main-loop", "start-up"]), (900, ["start-up", "main-loop"])]
)
def test_start_up_comes_first_only_if_it_outlasts_the_loop(trace, read_ms, phases):
    told = findings(trace, uneven, start_up=lambda rank: [("main;read_mesh", read_ms * rank)])
    assert [each["phase"] for each in told] == phases
    loop, start_up = sorted(told, key=lambda each: each["phase"])
    assert blame(loop) == ([0], [1], "work", "solve") and loop["cost_ns"] == ms(10 * STEPS)
    assert "50% of its time in the main loop" in loop["text"]
    assert blame(start_up) == ([1], [0], "work", "read_mesh")
    assert start_up["text"].startswith("Before the main loop")


def test_ranks_with_another_job_are_told_how_many_they_should_be(trace):
    """Their 60 ms of work and the others' 7 times 10 ms take 17.5 ms on four ranks each."""

    def work(rank, step):
        return [("main;mesh", 60) if rank == 7 else ("main;pairs", 10)]

    [finding] = findings(trace, work, programs="p" * 8)
    assert blame(finding) == ([7], [*range(7)], "work", "mesh")
    assert "Give it 4 of the 8 ranks instead of 1" in finding["advice"]


def test_a_sentence_does_not_list_very_many_ranks(trace):
    def work(rank, step):
        return [("main;solve", 10 + 10 * (rank % 2) + 0.01 * (rank == 2 * step + 1))]

    [finding] = findings(trace, work, programs="p" * 40, steps=20, sample_ns=10 * MS)
    assert finding["cause_ranks"] == [*range(1, 40, 2)]
    assert finding["text"].startswith("Ranks 1,3,5,7,9,11,13,15,17,19,21,23 and 8 more kept")


def test_the_compilers_main_is_no_caller_of_a_fortran_program(trace):
    script = f"""
        DELETE FROM _call_path; DELETE FROM _named_path;
        INSERT INTO _frame(frame_id, function, object) VALUES
            (91, 'main', '/bin/model'), (92, 'MAIN__', '/bin/model');
        INSERT INTO _stack(stack_id, caller_id, frame_id) VALUES (91, NULL, 91), (92, 91, 92);
        INSERT INTO _named_path VALUES (1, 92);
        INSERT INTO _call_path VALUES ({3 * STEPS}, 1)"""
    [finding] = findings(trace, uneven, script=script)
    assert finding["text"].endswith("waited most in MPI_Recv, in MAIN__.")


@pytest.mark.parametrize(
    "loop_ms, calls, is_told", [(800, 800, True), (10, 10, False), (800, 800_000, False)]
)
def test_slow_loops_of_polls_are_a_limit(trace, loop_ms, calls, is_told):
    make(trace, ("p", [event("mpi", "MPI_Test", 0, loop_ms * MS, count=calls)]), end=1000 * MS)
    limits = [each for each in analyze(trace, name="made")["limits"] if "MPI_Test" in each]
    assert ["rank 0 spent most in them, 800 ms" in each for each in limits] == [True] * is_told


def test_the_others_are_not_left_a_large_prime_number_of_ranks(trace):
    """3 ranks for 35 ms and 13 for 150 ms would be best on paper."""

    def work(rank, step):
        return [("main;mesh", 35) if rank == 15 else ("main;pairs", 10)]

    [finding] = findings(trace, work, programs="p" * 16)
    assert "Give it 4 of the 16 ranks instead of 1, which saves 900 ms" in finding["advice"]


def test_only_the_chosen_time_counts(trace):
    def work(rank, step):
        return [("main;solve", 10), (f"main;part{rank}", 10 * (rank == (step >= STEPS // 2)))]

    [early] = findings(trace, work, "--time", "100ms/300ms")
    assert blame(early) == ([0], [1], "work", "part0")
    assert early["cost_ns"] == pytest.approx(100 * MS, rel=0.001) and "50% of its" in early["text"]
    answer = analyze(trace, "--time", "500ms/", name="made")
    assert [blame(each) for each in answer["findings"]] == [([1], [0], "work", "part1")]
    assert answer["critical_path"]["total_ns"] == pytest.approx(300 * MS, rel=0.001)
    assert answer["efficiency"][0]["load_balance"] == pytest.approx(0.75, abs=0.001)
    assert answer["efficiency"][0]["transfer"] is None


def test_only_what_the_chosen_ranks_caused_or_lost_counts(trace):
    [finding] = findings(trace, uneven, "--program", "i*", programs=["air", "ice", "sea", "sea"])
    assert (finding["cause_ranks"], finding["ranks"]) == ([0], [1])
    [finding] = analyze(trace, "--ranks", "0", name="made")["findings"]
    assert finding["ranks"] == [1, 2, 3]
    for option, value in (("--ranks", "9"), ("--program", "x"), ("--time", "9s/"), ("--time", "a")):
        assert trace("analyze", "made", option, value, status=2).stderr


def test_the_critical_path_has_functions(trace):
    findings(trace, lambda rank, step: [("main;solve", 10), ("main;refine", 30 * rank)])
    functions = analyze(trace, name="made")["critical_path"]["functions"]
    assert [(each["function"], each["total_ns"]) for each in functions] == [
        ("refine", ms(30 * STEPS)),
        ("solve", ms(10 * STEPS)),
    ]


def lacking_cores(*parts):
    """Each rank lacks its core for that part of all time."""
    return ";".join(
        f"""INSERT INTO _core_wait(process_id, start, time, cpu_ns, waited_ns)
            SELECT process_id, start, end, CAST(end * {1 - part} AS INT), CAST(end * {part} AS INT)
            FROM _processes WHERE rank = {rank}"""
        for rank, part in enumerate(parts)
    )


@pytest.mark.parametrize("parts, cause", [((0.5, 0), "core"), ((0.5, 0.5), "work")])
def test_a_lost_core_is_the_cause_only_if_the_others_kept_theirs(trace, parts, cause):
    told = findings(trace, uneven, script=lacking_cores(*parts))
    [delay] = [each for each in told if each["kind"] == "late-sender"]
    [cores] = [each for each in told if each["kind"] == "shared-core"]
    assert (delay["cause_ranks"], delay["cause"]) == ([0], cause)
    assert cores["cost_ns"] == ms(STEPS * (20 * parts[0] + 10 * parts[1]))


def test_more_ranks_than_cores_is_the_one_finding(trace):
    bound = """;UPDATE _processes SET host = 'node';
               INSERT INTO _binding(process_id, time, cpus, cpu_count)
               SELECT process_id, 0, '0-1', 2 FROM _processes"""

    def work(rank, step):
        return [("main;solve", 10 + 10 * (rank == step % 4))]

    findings(trace, work, programs="pppp", script=lacking_cores(*[0.5] * 4) + bound)
    answer = analyze(trace, name="made")
    [finding] = answer["findings"]
    assert of_kind(answer, "shared-core") and "ranks 0-3 share 2 cores of node" in finding["text"]
    assert finding["cost_ns"] == ms(0.5 * 4 * 20 * STEPS)
