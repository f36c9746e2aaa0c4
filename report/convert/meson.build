report_sources += files(
  'convert.c',
  'diagnose.c',
  'diagnose_gpu.c',
  'events.c',
  'late_ends.c',
  'names.c',
  'pending.c',
  'processes.c',
  'story.c',
  'timebase.c',
)
