display_sources += files(
  'charts.c',
  'findings.c',
  'html.c',
  'overview.c',
)
