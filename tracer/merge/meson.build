tracer_sources += files('absences.c', 'copy.c', 'inputs.c', 'locate.c', 'merge.c', 'snapshot.c')
tracer_sources += files('messages.c', 'messages_comms.c', 'messages_pairing.c')
