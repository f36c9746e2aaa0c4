analysis_sources += files('changes.c', 'lanes.c', 'replay.c', 'streams.c', 'transfers.c')
