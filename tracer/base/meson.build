tracer_sources += files('failure.c', 'files.c', 'map.c', 'memory.c', 'progress.c', 'rank_list.c',
  'scratch.c', 'source_table.c', 'utf8.c')
