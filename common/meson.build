common = static_library('common',
  files('frame_rule.c'),
  files('choice.c', 'cpu_list.c', 'environment.c', 'executable.c', 'fact.c', 'launcher_names.c',
    'mapped_file.c', 'nvml.c', 'ring.c', 'script.c', 'session.c', 'session_files.c'),
  files('python.c', 'python_layouts.c'),
  dependencies: [records, threads, dl],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
