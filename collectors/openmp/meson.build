openmp_library = shared_library('trace-openmp',
  files('gomp.c', 'gomp_tasks.c', 'ompt.c', 'team.c'),
  dependencies: [core, sites],
  kwargs: collector_settings,
)
shared_library('trace-openmp-entry', 'entry.c', link_with: openmp_library, kwargs: entry_settings)
