"""Reads the reports of workloads that are made of scenes: see tests/workloads/mpi/scene.h."""

import pytest
from harness import Tracer

from mpi.libraries import LIBRARIES


class Scenes:
    def __init__(self, report):
        self.report = report

    def rows(self, scene, rank, columns, view, condition="1"):
        """From a view with `event_id`: the rows of a rank's calls within a scene, in order."""
        [(first, last)] = self.report.rows(
            """SELECT made.event_id + 1, freed.event_id
               FROM communicators c
               JOIN collectives freed ON freed.comm_id = c.comm_id AND freed.name = 'MPI_Comm_free'
               JOIN collectives made ON made.name = 'MPI_Comm_dup' AND made.comm_id = c.parent_id
                    AND made.rank = freed.rank AND made.event_id < freed.event_id
               WHERE c.name = ? AND freed.rank = ? ORDER BY 1 DESC LIMIT 1""",
            scene,
            rank,
        )
        return self.report.rows(
            f"SELECT {columns} FROM {view} WHERE event_id > ? AND event_id < ? AND {condition} "
            "ORDER BY event_id",
            first,
            last,
        )

    def messages(self, scene):
        """(sender, receiver, tag, bytes), and the calls that completed the two sides."""
        return self.report.rows(
            """SELECT src_rank, dst_rank, tag, bytes,
                      (SELECT name FROM events WHERE event_id = send_done_event),
                      (SELECT name FROM events WHERE event_id = recv_event)
               FROM messages JOIN communicators USING (comm_id) WHERE name = ?
               ORDER BY src_rank, send_event, tag""",
            scene,
        )


def played(source, ranks):
    """A fixture that traces the workload once with each library."""

    @pytest.fixture(scope="module", params=LIBRARIES, ids=lambda library: library.name)
    def scenes(request, prefix, workloads, tmp_path_factory):
        trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("scenes"))
        result = trace(*request.param.launch(ranks, request.param.build(workloads, source)))
        if "no MPI 4" in result.stdout:
            pytest.skip("the library is older than MPI 4")
        return Scenes(trace.report())

    return scenes
