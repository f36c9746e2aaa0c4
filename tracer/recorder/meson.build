tracer_sources += files(
  'budget.c',
  'log_file.c',
  'mailbox.c',
  'recorder.c',
  'schedule.c',
  'sheet.c',
  'stream.c',
  'vitals.c',
)
