tracer_sources += files('alignment.c', 'domain.c', 'probes.c')
