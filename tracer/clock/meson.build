# Measuring, in the recorder.
tracer_sources += files('card.c', 'domain.c', 'exchange.c', 'probes.c', 'seat.c', 'stamped.c')
# Fitting, in merge.
tracer_sources += files('alignment.c', 'curve.c', 'fit.c', 'graph.c', 'groups.c', 'instant.c',
  'link.c', 'ordering.c', 'summary.c')
