command_sources = files(
  'arguments.c',
  'doctor.c',
  'internal.c',
  'main.c',
  'merge.c',
  'options.c',
  'options_gpu.c',
  'options_system.c',
  'profile.c',
  'reading.c',
  'sql.c',
  'stats.c',
  'status.c',
)

executable('trace', command_sources, dependencies: [export, tracer], install: true)
