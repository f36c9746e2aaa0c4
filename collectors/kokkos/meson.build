kokkos_library = shared_library('trace-kokkos', files('events.c', 'injection.c'),
  dependencies: core,
  kwargs: collector_settings,
)
shared_library('trace-kokkos-entry', 'entry.c', link_with: kokkos_library, kwargs: entry_settings)
