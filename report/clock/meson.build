report_sources += files(
  'alignment.c',
  'curve.c',
  'domain.c',
  'fit.c',
  'graph.c',
  'groups.c',
  'instant.c',
  'link.c',
  'ordering.c',
  'summary.c',
)
