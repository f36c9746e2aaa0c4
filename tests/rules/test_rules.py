"""The linter accepts the tree, and rejects each breach of the rules of its design."""

import pytest
from harness import ROOT, copy_tree, run

FIELDS = "\ttid\tint\n\tname\ttext\tas the kernel had it\n"  # of the record `thread`


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return copy_tree(tmp_path_factory.mktemp("rules"))


@pytest.fixture
def lint(tree):
    """Lints the tree with the first `before` of one file replaced, and gives the complaints."""

    def lint_changed(file, before, after, status=1):
        path = tree / file
        text = path.read_text()
        assert before in text
        path.write_text(text.replace(before, after, 1))
        try:
            return run([tree / "tools/lint", "--rules"], tree, status=status).stderr
        finally:
            path.write_text(text)

    return lint_changed


def test_the_tree_keeps_the_rules():
    run([ROOT / "tools/lint", "--rules"], ROOT)


@pytest.mark.parametrize(
    "file, header, complaint",
    [
        ("base/files.c", '"report/catalog.h"', "base/files.c:1: base may not use report"),
        ("base/files.c", '"../report/catalog.h"', "base may not use report"),
        ("base/files.c", "<report/catalog.h>", "base may not use report"),
        ("export/csv.c", '"viewer/viewer.h"', "export may not use viewer"),
        ("export/csv.c", '"tracer/session/installation.h"', "export may not use tracer/session"),
        ("mpi/call.c", '"base/memory.h"', "mpi may not use base"),
        ("mpi/call.c", '"collectors/nvtx/abi.h"', "mpi may not use collectors/nvtx"),
        ("collectors/nccl/calls.c", '"collectors/nvtx/abi.h"', "may not use collectors/nvtx"),
        ("report/store/report.c", '"report/convert/convert.h"', "part of a cycle"),
    ],
)
def test_an_include_against_the_order_is_rejected(lint, file, header, complaint):
    assert complaint in lint(file, "", f"#include {header}\n")


@pytest.mark.parametrize(
    "before, after, complaint",
    [
        (FIELDS, FIELDS.replace("\tname", "\tcpu\tint\n\tname"), "field 2 of `signal 6 thread`"),
        (FIELDS, FIELDS.replace("tid\tint", "tid\treal"), "must stay `tid int`"),
        (FIELDS, "\ttid\tint\n", "must stay `name text`"),
        ("\trank\tint\n\tsize\tint\n", "\tsize\tint\n\trank\tint\n", "must stay `rank int`"),
        ("\trecorder_cpu_ns\tint", "\trecorder_cpu_ns\tint\n\tmore\tint", "can get no new field"),
        ("signal 6 thread", "signal 250 thread", "`signal 6 thread` is in released files"),
        ("signal 6 thread", "signal 6 fiber", "`signal 6 thread` is in released files"),
        ("fact 26 cost of=task", "fact 26 cost", "`fact 26 cost of=task` is in released files"),
    ],
    ids="inserted retyped removed swapped lengthened renumbered reused other-owner".split(),
)
def test_a_shift_of_a_stored_layout_is_rejected(lint, before, after, complaint):
    assert complaint in lint("common/records.def", before, after)


@pytest.mark.parametrize("file, name", [("cli/sql.c", "_events"), ("export/csv.c", "_mpi_calls")])
def test_a_private_table_or_view_above_the_model_is_rejected(lint, file, name):
    query = f'static const char query[] = "SELECT * FROM main.{name}";\n'
    assert f"{file}:1: {name} is private" in lint(file, "", query)


def test_a_source_keeps_its_number(lint):
    assert "`source 3 nvtx`" in lint("collectors/nvtx/records.def", "source 3", "source 30")


def test_a_field_at_the_end_and_a_new_record_are_accepted(lint):
    added = f"{FIELDS}\tcpu\tint\n\nfact 250 novel\n\tvalue\tint\n"
    lint("common/records.def", FIELDS, added, status=0)


@pytest.mark.parametrize(
    "before, after, complaint",
    [
        (" role=range", "", "an event needs source=, kind= and role="),
        (" role=range", " role=region", "common/roles.h has no role `region`"),
        ("source 3", "source 7", "but not 7"),
        ("\twhy_empty", "# why_empty", "the source nvtx lacks why_empty"),
    ],
)
def test_a_faulty_source_is_rejected(lint, before, after, complaint):
    assert complaint in lint("collectors/nvtx/records.def", before, after)
