analysis_sources += files('stacks.c', 'status.c')
analysis_sources += custom_target('stacks',
  input: files('stacks.sql'),
  output: 'stacks_sql.c',
  command: [embed_sql, 'stacks_modules', '@INPUT@'],
)
analysis_sources += custom_target('status',
  input: files('status.sql'),
  output: 'status_sql.c',
  command: [embed_sql, 'status_modules', '@INPUT@'],
)
