-- The tables that totals.c fills from one pass through the chosen events, in the order of these
-- columns. So a report groups a few rows, and not millions.

-- module name_totals: A row for each name. Totals are cut to the chosen time, and lengths are not
CREATE TEMP TABLE name_totals (
    name_id,
    role,
    family,
    calls,          -- finished ones; a loop of polls is several
    unfinished,     -- those whose end was not seen. Their time counts too
    total_ns,
    standby_ns,     -- the part of that in which threads only stood by
    min_ns,         -- of the finished ones
    max_ns,
    ranks,          -- that have the name at all; the next three are over those
    rank_min_ns,
    rank_max_ns,
    max_rank,
    rank_working_ns -- the most of any rank, without standing by
);

-- module rank_totals: A row for each rank
CREATE TEMP TABLE rank_totals (
    step,
    rank,
    program,
    host,
    wall_ns, -- its recorded time, within the chosen time and range
    events,
    mpi_ns,  -- of that, as model/busy.h has it
    cuda_ns,
    kernel_ns,
    edges_ns -- in MPI_Init and MPI_Finalize
);

-- module program_totals: The same for each program of each rank
CREATE TEMP TABLE program_totals (
    step, rank, program, host, wall_ns, events, mpi_ns, cuda_ns, kernel_ns, edges_ns
);
