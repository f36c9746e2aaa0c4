tracer_sources += files(
  'card.c',
  'exchange.c',
  'probes.c',
  'seat.c',
  'stamped.c',
)
