shared_library('trace-nccl', files('calls.c', 'communicators.c'),
  dependencies: core,
  kwargs: collector_settings,
)
