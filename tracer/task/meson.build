tracer_sources += files(
  'claim.c',
  'command.c',
  'finish.c',
  'inner.c',
  'output_name.c',
  'program.c',
  'signals.c',
  'step.c',
  'step_files.c',
  'supervisor.c',
  'turn.c',
)
