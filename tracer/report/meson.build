tracer_sources += files('database.c', 'report.c', 'rows.c', 'run_folder.c', 'shards.c',
  'warnings.c')
