tracer_sources += files('claim.c', 'command.c', 'finish.c', 'inner.c', 'installation.c',
  'output_name.c', 'program.c', 'session_folder.c', 'signals.c', 'step.c', 'supervisor.c',
  'turn.c')
