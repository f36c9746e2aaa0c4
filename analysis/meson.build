analysis_sources = files(
  'activity.c',
  'analysis.c',
  'causes.c',
  'contrast.c',
  'core_losses.c',
  'efficiency.c',
  'excess.c',
  'find_by_sql.c',
  'find_differing_roots.c',
  'find_drift.c',
  'find_gpu_idle.c',
  'find_hangs.c',
  'find_mismatches.c',
  'find_shared_cores.c',
  'find_slow_iterations.c',
  'find_standstill.c',
  'findings.c',
  'gains.c',
  'gpu_totals.c',
  'path.c',
  'path_shares.c',
  'profile.c',
  'progress.c',
  'rank_waits.c',
  'scope.c',
  'summary.c',
  'tables.c',
  'waits.c',
  'wakers.c',
)
foreach name : ['checks', 'tables']
  analysis_sources += custom_target('analysis-' + name,
    input: files(name + '.sql'),
    output: name + '_sql.c',
    command: [embed_sql, 'analysis_' + name, '@INPUT@'],
  )
endforeach
foreach folder : ['delays', 'iterations', 'predict', 'replay', 'scaling', 'stats', 'status']
  subdir(folder)
endforeach

analysis_needs = [model]
analysis = declare_dependency(
  link_with: static_library('analysis', analysis_sources, dependencies: analysis_needs),
  dependencies: analysis_needs,
)
