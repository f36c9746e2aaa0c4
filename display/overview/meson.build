display_sources += files(
  'answers.c',
  'charts.c',
  'findings.c',
  'overview.c',
  'predictions.c',
)
