analysis_sources += files(
  'beats.c',
  'choice.c',
  'cut.c',
  'cycles.c',
  'iterations.c',
  'levels.c',
  'marker.c',
  'nesting.c',
  'quantiles.c',
  'ranges.c',
  'sequence.c',
)
