tracer_sources += files('database.c', 'report.c', 'rows.c', 'run_folder.c', 'shards.c',
  'warnings.c')
tracer_sources += files('loader.c', 'pages.c', 'row_format.c', 'scanner.c', 'tree_reader.c',
  'tree_writer.c')
