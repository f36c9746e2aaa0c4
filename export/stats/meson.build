export_sources += files('selection.c', 'stats.c', 'totals.c')
export_sources += custom_target('stats-reports',
  input: files('reports.sql'),
  output: 'reports.c',
  command: [embed_sql, 'stats_reports', '@INPUT@'],
)
export_sources += custom_target('stats-views',
  input: files('views.sql'),
  output: 'views.c',
  command: [embed_sql, 'stats_views', '@INPUT@'],
)
