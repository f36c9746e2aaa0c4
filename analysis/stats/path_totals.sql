-- The table that path_totals.c fills from one pass through the chosen events.

-- module path_totals: A row for each call, path and rank
CREATE TEMP TABLE path_totals (
    name_id,
    stack_id, -- NULL for the calls that have no path
    step,
    rank,
    calls,
    total_ns
);
