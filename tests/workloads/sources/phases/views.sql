-- One row: a phase.
--   name, iteration: As the program gave them
CREATE VIEW phases AS
SELECT event_id, rank, name, iteration, start, end FROM _phase CROSS JOIN events USING (event_id);
