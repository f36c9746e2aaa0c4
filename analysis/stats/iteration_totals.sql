-- module iteration_totals: A row for each set of ranks that run a main loop in step
CREATE TEMP TABLE iteration_totals (
    step,
    ranks,
    first_rank,
    iterations,
    loop_ns,       -- the sum of them
    min_ns,
    median_ns,
    p95_ns,        -- 95% of them take no longer
    max_ns,
    deviation_ns,  -- the standard deviation
    early_ns,      -- the lower quartile of the first fifth
    late_ns,       -- and of the last
    startup_ns,
    shutdown_ns,
    program
);
