tracer_sources += files(
  'commander.c',
  'control_files.c',
  'dispatcher.c',
  'instant.c',
)
