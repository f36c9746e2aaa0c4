tracer_sources += files('alignment.c', 'card.c', 'domain.c', 'exchange.c', 'probes.c', 'seat.c', 'stamped.c')
