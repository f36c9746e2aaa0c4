analysis_sources += files('scaling.c')
analysis_sources += custom_target('scaling',
  input: 'scaling.sql',
  output: 'scaling_sql.c',
  command: [embed_sql, 'scaling_modules', '@INPUT@'],
)
