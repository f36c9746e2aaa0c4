display_sources += files(
  'figure.c',
  'heat_map.c',
  'iterations.c',
  'matrix.c',
  'svg.c',
  'timeline.c',
)
