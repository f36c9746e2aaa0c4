analysis_sources += files(
  'advice.c',
  'extra_work.c',
  'find_delays.c',
  'late_kernel.c',
  'ledger.c',
  'reasons.c',
  'stretch.c',
  'wording.c',
)
