export_sources += files(
  'activity.c',
  'analysis.c',
  'causes.c',
  'efficiency.c',
  'find_by_sql.c',
  'find_delays.c',
  'find_gpu_idle.c',
  'find_hangs.c',
  'findings.c',
  'model.c',
  'needs.c',
  'path.c',
  'reading.c',
  'replay.c',
  'spill.c',
  'summary.c',
  'tables.c',
  'waits.c',
)
foreach name : ['checks', 'tables']
  export_sources += custom_target('analysis-' + name,
    input: files(name + '.sql'),
    output: name + '_sql.c',
    command: [embed_sql, 'analysis_' + name, '@INPUT@'],
  )
endforeach
