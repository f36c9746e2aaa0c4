command_sources = files(
  'arguments.c',
  'doctor.c',
  'doctor_gpu.c',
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

executable('trace', command_sources, dependencies: [cupti_search, export, tracer], install: true)
