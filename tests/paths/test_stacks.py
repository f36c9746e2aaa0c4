"""A call's path is right, or says where it was cut, whatever the stack is like."""

import platform

import pytest
from harness import ROOT, need, run
from mpi.libraries import MPICH, each_library

from paths.places import SOURCES, line_of

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it has x86 instructions")


@pytest.fixture
def stacks_of(trace, workloads):
    """Plays a scene. Gives the stacks of its calls, without what comes before its own function."""
    program = workloads.build("paths/odd_stacks.c", compiler=MPICH.tool("mpicc"))

    def play(*words):
        play.output = trace("-s", "none", "--call-paths", "all", program, *words).stdout
        stacks = trace.report().column(
            """SELECT stack FROM events LEFT JOIN call_paths USING (event_id)
               WHERE name = 'MPI_Type_size' ORDER BY start"""
        )
        return [stack.rpartition("play_scene;")[2] for stack in stacks]

    return play


@on_x86
@pytest.mark.parametrize(
    "scene, expected",
    [
        ("aligned", ["aligned;aligned_with;meet"]),
        ("forks", ["forks;meet"] * 3),
        ("traces", ["traces;meet", *(f"traces;{'recurse;' * n}meet" for n in range(1, 51))]),
        (
            "bad_tables",
            [
                f"[truncated];{name};meet"
                for name in ("without_table", "with_wild_base", "with_wild_pointer")
            ],
        ),
    ],
)
def test_scene(stacks_of, scene, expected):
    assert stacks_of(scene) == expected


@on_x86
def test_a_deep_stack_keeps_its_inner_part(stacks_of):
    [stack] = stacks_of("deep")
    first, *middle, last = stack.split(";")
    assert (first, set(middle), last) == ("[truncated]", {"recurse"}, "meet") and len(middle) > 100


@on_x86
def test_coroutines_with_small_stacks(stacks_of):
    stacks = stacks_of("coroutines")[1:]
    assert [stack.split(";")[-2] for stack in stacks] == ["in_coroutine", "with_wild_base"] * 3


@on_x86
def test_threads(stacks_of):
    assert [stack.split(";")[-2:] for stack in stacks_of("threads")] == [
        ["in_thread", "meet"]
    ] * 400


@on_x86
def test_a_library_that_takes_the_place_of_another(stacks_of, workloads):
    plugins = [
        workloads.build("paths/plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DBYTES={size}")
        for name, size in (("ice", 1000), ("sea", 5000))
    ]
    assert stacks_of("plugins", *plugins) == ["plugins;enter;ice;meet", "plugins;enter;sea;meet"]
    assert len(set(stacks_of.output.split())) == 1


@each_library
def test_fortran_has_no_frame_of_the_bindings_and_short_names(trace, workloads, mpi):
    program = workloads.build(
        "paths/ocean.f90", "-O0", *mpi.link_flags, compiler=mpi.tool("mpifort")
    )
    trace("-s", "none", *mpi.launch(1, program))
    query = """SELECT short_stack(stack_id), file, line FROM events JOIN call_paths USING (event_id)
               WHERE name = 'MPI_Barrier'"""
    row = trace("sql", "report1", "--format", "csv", query).stdout.splitlines()[1]
    place = f"{SOURCES / 'ocean.f90'},{line_of('ocean.f90', 'meet')}"
    assert row.endswith(f';advance;transfer::meet",{place}')


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("cc", ["-fomit-frame-pointer"]),
        ("cc", ["-O0"]),
        ("aarch64-linux-gnu-gcc", ["-fomit-frame-pointer"]),
        ("aarch64-linux-gnu-gcc", ["-mbranch-protection=standard"]),
    ],
)
def test_the_walk_agrees_with_the_compilers(workloads, build_folder, tmp_path, compiler, flags):
    emulator = [] if compiler == "cc" else [need("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    parts = ("sites/walk", "sites/code", "core/object")
    product = ["-I", ROOT, "-I", build_folder, *(ROOT / f"collectors/{part}.c" for part in parts)]
    product.append(ROOT / "common/frame_rule.c")
    run(
        [*emulator, workloads.build("paths/walker.c", *flags, *product, compiler=compiler)],
        tmp_path,
    )
