analysis_sources += files(
  'diff.c',
  'iteration_totals.c',
  'nsys_totals.c',
  'path_totals.c',
  'selection.c',
  'stats.c',
  'totals.c',
)
foreach name, inputs : {
  'diff': ['diff.sql'],
  'iteration_totals': ['iteration_totals.sql'],
  'path_totals': ['path_totals.sql'],
  'reports': ['reports.sql', 'system.sql', 'nsys.sql'],
  'totals': ['totals.sql'],
  'views': ['views.sql', 'nsys_views.sql'],
}
  analysis_sources += custom_target('stats-' + name,
    input: inputs,
    output: name + '_sql.c',
    command: [embed_sql, 'stats_' + name, '@INPUT@'],
  )
endforeach
