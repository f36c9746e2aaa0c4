phases_library = shared_library('trace-phases', files('phases.c'),
  dependencies: core,
  kwargs: collector_settings,
)
shared_library('trace-phases-entry', 'entry.c', link_with: phases_library, kwargs: entry_settings)
