tracer_sources += files('database.c')
