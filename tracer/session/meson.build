tracer_sources += files(
  'clock_reading.c',
  'installation.c',
  'sampler_control.c',
  'session_folder.c',
)
