tracer_sources += files(
  'dialect.c',
  'dry_run.c',
  'files.c',
  'identity.c',
  'launch.c',
  'multi_prog.c',
  'multi_prog_check.c',
  'multi_prog_copy.c',
  'section_file.c',
  'sections.c',
  'task_command.c',
  'wrap.c',
)
