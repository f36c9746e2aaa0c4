report_sources += files(
  'convert.c',
  'diagnose.c',
  'diagnose_gpu.c',
  'events.c',
  'late_ends.c',
  'log_summary.c',
  'names.c',
  'pending.c',
  'processes.c',
  'summed.c',
  'timebase.c',
)
