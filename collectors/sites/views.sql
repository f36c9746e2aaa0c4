-- One row: where in the program a call was made.
-- What could not be found out is NULL.
CREATE VIEW call_sites AS
SELECT c.event_id, s.function, s.file, s.line, s.object, s.position AS address
FROM _call_site c
CROSS JOIN _events e ON e.event_id = c.event_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
LEFT JOIN (SELECT * FROM _site GROUP BY process_id, address) s
       ON s.process_id = t.process_id AND s.address = c.address;
