analysis_sources += files(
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
