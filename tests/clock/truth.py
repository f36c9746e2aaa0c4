"""Makes the test cluster's clocks wrong, and compares a report's times with the true ones."""

import dataclasses

US, MS, S = 10**3, 10**6, 10**9


@dataclasses.dataclass
class Fault:
    """The fields are those of tests/workloads/clock/wrong_clocks.c."""

    drift_ppm: int = 0
    wall_ns: int = 0
    step_ns: int = 0
    step_period_ns: int = 1


WRONG_WALLS = {
    "node1": Fault(wall_ns=7 * S),
    "node2": Fault(wall_ns=-4 * S),
    "node3": Fault(wall_ns=2 * S),
}
DRIFT_AND_STEPS = {
    "node1": Fault(100, 7 * S, S, 170 * MS),
    "node2": Fault(-100, -4 * S, -S, 230 * MS),
    "node3": Fault(0, 2 * S, 20 * US, MS),
}


def environment(library, faults):
    described = {
        f"WRONG_CLOCKS_{host}": " ".join(map(str, dataclasses.astuple(fault)))
        for host, fault in faults.items()
    }
    return {"LD_PRELOAD": str(library), **described}


@dataclasses.dataclass
class Clock:
    host: str
    method: str
    drift_ppm: float
    error_ns: int
    # How far the ticks lie outside the moments between which they truly happened.
    true_error_ns: int = 0
    ticks: int = 0


def judge(report, faults):
    """The report's clocks, each with its true error against the reference."""
    rows = report.rows("SELECT clock_domain, host, method, drift_ppm, error_ns FROM clocks")
    clocks = {domain: Clock(*rest) for domain, *rest in rows}
    [reference] = [domain for domain, clock in clocks.items() if clock.method == "reference"]
    drift_ppm = faults.get(clocks[reference].host, Fault()).drift_ppm
    namespace_ns = int(reference.partition("/")[2].partition(".")[0] or 0) * S
    origin_ns = report.value("SELECT origin_ns FROM _run")

    def on_timeline(true_ns):
        shifted_ns = int(true_ns) + namespace_ns
        return shifted_ns + shifted_ns * drift_ppm // 10**6 - origin_ns

    for domain, placed, truth in report.rows(
        """SELECT clock_domain, tick.start, truth.name
           FROM events truth JOIN _events tick ON tick.event_id = truth.event_id - 1
           JOIN _processes USING (process_id) JOIN _tasks USING (task_id)
           WHERE truth.name LIKE 'true %'"""
    ):
        before, after = map(on_timeline, truth.split()[1:])
        clock = clocks[domain]
        clock.true_error_ns = max(clock.true_error_ns, before - placed, placed - after)
        clock.ticks += 1
    return sorted(clocks.values(), key=lambda clock: clock.host)
