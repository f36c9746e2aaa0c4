tracer_sources += files('convert.c', 'diagnose.c', 'events.c', 'names.c', 'processes.c', 'story.c',
  'timebase.c')
