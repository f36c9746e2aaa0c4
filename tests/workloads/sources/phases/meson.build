shared_library('trace-phases', files('phases.c'),
  dependencies: core,
  kwargs: collector_settings,
)
