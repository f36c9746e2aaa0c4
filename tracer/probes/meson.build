tracer_sources += files(
  'address_file.c',
  'exchange.c',
  'prober_lock.c',
  'probes.c',
  'stamped.c',
)
