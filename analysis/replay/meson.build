analysis_sources += files('changes.c', 'lanes.c', 'legs.c', 'replay.c', 'streams.c', 'transfers.c')
