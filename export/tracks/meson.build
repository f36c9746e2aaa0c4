export_sources += files('counters.c', 'links.c', 'streams.c', 'tracks.c', 'walk.c')
