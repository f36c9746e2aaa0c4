nvtx_library = shared_library('trace-nvtx',
  files('arena.c', 'events.c', 'filter.c', 'injection.c', 'messages.c', 'names.c', 'stacks.c',
    'trigger.c'),
  dependencies: core,
  kwargs: collector_settings,
)
shared_library('trace-nvtx-entry', 'entry.c', link_with: nvtx_library, kwargs: entry_settings)
