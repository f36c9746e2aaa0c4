openmp_library = shared_library('trace-openmp',
  files('gomp.c', 'gomp_runtimes.c', 'gomp_tasks.c', 'ompt.c', 'team.c'),
  dependencies: [core, sites],
  kwargs: collector_settings,
)
