analysis_sources += files('status.c')
analysis_sources += custom_target('status',
  input: files('status.sql'),
  output: 'status_sql.c',
  command: [embed_sql, 'status_modules', '@INPUT@'],
)
