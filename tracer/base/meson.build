tracer_sources += files('failure.c', 'map.c', 'memory.c', 'rank_list.c', 'source_table.c', 'utf8.c')
