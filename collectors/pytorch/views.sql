-- One row: a range of `--pytorch`. The GPU work that it launches has its `event_id` as
-- `range_event`.
--   kind: `function` for a module, a backward pass, a step of an optimiser, a batch of a loader or
--     a `record_function`; `operator`; or `async` for work that another thread may end
--   name: For a module, its path in the model and its class, such as `Net.body.0 (Linear)`
--   shapes: The sizes of an operator's inputs as JSON, with `[]` for what is no tensor; NULL without
--     `autograd-shapes-nvtx`
CREATE VIEW pytorch_ranges AS
SELECT e.event_id, e.process_id, e.step, e.rank, e.pid, e.tid, e.kind, e.name, e.start, e.end,
       e.duration, s.shapes
FROM events e LEFT JOIN _pytorch_shapes s ON s.event_id = e.event_id WHERE e.source = 'pytorch';
