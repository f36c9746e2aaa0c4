tracer_sources += files('absences.c', 'assembly.c', 'copy.c', 'crew.c', 'digest.c', 'excerpt.c',
  'inputs.c', 'locate.c', 'logs.c', 'merge.c', 'piles.c', 'roster.c', 'round.c', 'sharding.c',
  'snapshot.c')
tracer_sources += files('messages.c', 'messages_comms.c', 'messages_pairing.c', 'messages_sides.c')
