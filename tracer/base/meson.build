tracer_sources += files('demangle.c', 'failure.c', 'files.c', 'id_set.c', 'map.c', 'memory.c', 'progress.c', 'process.c',
  'rank_list.c',
  'scratch.c', 'source_table.c', 'utf8.c')
