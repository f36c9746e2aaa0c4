shared_library('trace-nccl', files('calls.c', 'communicators.c'),
  dependencies: [core, sites],
  kwargs: collector_settings,
)
