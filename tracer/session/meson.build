tracer_sources += files(
  'clock_reading.c',
  'host_group.c',
  'installation.c',
  'pid_namespace.c',
  'relay.c',
  'sampler_control.c',
  'session_folder.c',
)
