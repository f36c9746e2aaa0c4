display_sources += files(
  'arrows.c',
  'counters.c',
  'streams.c',
  'tracks.c',
  'walk.c',
)
