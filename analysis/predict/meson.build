analysis_sources += files(
  'balance.c',
  'components.c',
  'growth.c',
  'prediction.c',
  'print.c',
  'sampled_savings.c',
  'speed_up.c',
  'split.c',
  'split_error.c',
  'subject.c',
  'support.c',
  'work_samples.c',
)
