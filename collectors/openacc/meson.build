openacc_library = shared_library('trace-openacc', files('events.c'),
  dependencies: [core, sites],
  kwargs: collector_settings,
)
shared_library('trace-openacc-entry', 'entry.c', link_with: openacc_library, kwargs: entry_settings)
