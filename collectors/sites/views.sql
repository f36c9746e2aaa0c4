-- Of the rows for an address, the one that says most.
CREATE VIEW _named_site AS
SELECT *, max((function IS NOT NULL) + (file IS NOT NULL)) AS names
FROM _site GROUP BY process_id, address;

-- One row: where in the program a call was made.
--   function: The calling function; NULL if it has no symbol
--   file, line: Its place in the source; NULL without debug information
--   object, address: The path of the executable or library, and the address within that file; NULL
--     if not known
CREATE VIEW call_sites AS
SELECT c.event_id, s.function, s.file, s.line, s.object, s.position AS address
FROM _call_site c
CROSS JOIN _events e ON e.event_id = c.event_id
CROSS JOIN _threads t ON t.thread_id = e.thread_id
LEFT JOIN _named_site s ON s.process_id = t.process_id AND s.address = c.address;

-- One row: the stack from which an MPI, CUDA or NCCL call was made. By default only some calls have
-- one: see [call-paths.md](call-paths.md).
--   stack: The functions, as `outer;...;caller`, without those of the library that was called
--   function: The last of them, which made the call
--   file, line: The call's place in the source; NULL without debug information
--   object: The path of that function's executable or library; NULL if it has none
--   stack_id: Identifies the stack in `stacks`
CREATE VIEW call_paths AS
SELECT c.event_id, k.stack, k.function, k.file, k.line, k.object, k.stack_id
FROM _call_path c
CROSS JOIN _named_path n ON n.path = c.path
CROSS JOIN stacks k ON k.stack_id = n.stack_id;
