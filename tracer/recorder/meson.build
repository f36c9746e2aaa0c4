tracer_sources += files(
  'budget.c',
  'log_file.c',
  'log_queue.c',
  'mailbox.c',
  'namer_link.c',
  'orders.c',
  'recorder.c',
  'schedule.c',
  'stalls.c',
  'stream.c',
  'tallies.c',
  'vitals.c',
)
