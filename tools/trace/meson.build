command_sources = files(
  'analyze.c',
  'arguments.c',
  'diff.c',
  'doctor.c',
  'doctor_gpu.c',
  'export.c',
  'internal.c',
  'main.c',
  'merge.c',
  'options.c',
  'options_gpu.c',
  'options_nsys.c',
  'options_system.c',
  'profile.c',
  'sql.c',
  'stats.c',
  'status.c',
  'view.c',
)

executable('trace', command_sources, dependencies: [cupti_search, export, tracer], install: true)
