tracer_sources += files('database.c', 'report.c', 'rows.c')
