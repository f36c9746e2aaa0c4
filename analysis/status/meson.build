analysis_sources += custom_target('status',
  input: files('status.sql'),
  output: 'status.c',
  command: [embed_sql, 'status_modules', '@INPUT@'],
)
