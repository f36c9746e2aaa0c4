shared_library('trace-openacc', files('events.c'),
  dependencies: [core, sites],
  kwargs: collector_settings,
)
