-- The tables that tables.c fills, in the order of these columns. docs/schema.md is made from them.
-- TEXT gives an export the column's type even if it has no value.

-- module findings summed: What `trace analyze` reports
CREATE TEMP TABLE findings (
    number,       -- from 1: hangs and errors first, then the costliest
    kind TEXT,    -- see [analysis.md](analysis.md#findings)
    step,
    ranks,        -- who lost time, as a JSON array
    cause_ranks,  -- the same of those who caused it
    cost_ns,      -- summed over `ranks`
    start,        -- of the worst instance
    end,          -- of the worst instance
    event_id,     -- the event there; may be NULL
    text TEXT,    -- what happened, in words
    advice TEXT,  -- what to try
    query TEXT,   -- SQL that shows the evidence
    cause TEXT,   -- `work`, `io`, `gc`, `gpu`, `network`, `no-progress` or `core`; NULL if it is not known
    cause_function TEXT, -- where the causing ranks spent most time beyond the waiting ones; NULL if it is not known
    cause_file TEXT, -- of that function; NULL if it is not known
    cause_line,   -- its line with most of that time; NULL if it is not known
    wait_stack TEXT, -- the call path at which the others waited most; NULL if it is not known
    gain_ns,      -- how much shorter the run would be without it; NULL if it is not known
    phase TEXT,   -- `start-up`, `main-loop` or `shut-down`; NULL if it is of the whole run
    cause_from_stack TEXT, -- the call path before the slow stretch of code; NULL unless no samples show the place
    cause_to_stack TEXT -- the call path after that stretch; NULL likewise
);

-- module critical_path: The stretches of work that set the length of a step, in order of time
CREATE TEMP TABLE critical_path (
    step,
    rank,
    process_id,
    tid,          -- on a GPU, the launching thread
    device,       -- NULL on the host
    stream,       -- NULL on the host
    start,
    end,
    duration,
    event_id,     -- the call or GPU work, else the innermost range; NULL outside all of them
    source TEXT,  -- of that event; NULL without one
    name TEXT,    -- of that event; NULL without one
    range_name TEXT -- the innermost range; on a GPU, around the launch
);

-- module wait_causes: Each wait, shared out among the ranks that began the wait
CREATE TEMP TABLE wait_causes (
    event_id,     -- the call that waited
    kind TEXT,    -- as in `waits`, or `late-progress`, which that view lacks
    step,
    rank,
    program TEXT,
    start,
    late_rank,    -- whom it waited for
    cause_step,   -- the step of `cause_rank`
    cause_rank,   -- who began it; NULL for a stall of the tracer
    cause_program TEXT, -- the program of `cause_rank`
    cost_ns       -- its share of the wait
);

-- module efficiency summed: POP's figures for each step, and for each program if it has several
CREATE TEMP TABLE efficiency (
    step,
    program TEXT,   -- NULL for the whole step
    ranks,          -- how many there are
    runtime_ns,     -- recorded, from the end of MPI_Init to the last start of MPI_Finalize
    mean_useful_ns, -- of that time, with none of a rank's threads in MPI
    max_useful_ns,  -- of the rank that has the most
    ideal_ns,       -- the runtime if messages took no time
    parallel,       -- load_balance * communication
    load_balance,   -- mean_useful_ns / max_useful_ns
    communication,  -- max_useful_ns / runtime_ns, or serialisation * transfer
    serialisation,  -- max_useful_ns / ideal_ns
    transfer        -- ideal_ns / runtime_ns
);

-- module iterations: Each iteration of a rank's main loop; see [iterations.md](iterations.md)
CREATE TEMP TABLE iterations (
    step,
    program TEXT,
    rank,
    iteration,    -- from 0, alike on the ranks of a program
    start,
    end,          -- the start of the next one, unless recording was paused; never NULL
    duration      -- never NULL
);
