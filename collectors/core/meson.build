# How every collector is built. Exceptions and cancellation unwind through the wrappers, and a
# collector may hold threads and handlers, so it is never unloaded.
collector_settings = {
  'c_args': ['-fexceptions', '-fno-plt'],
  'link_args': ['-Wl,-z,nodelete', '-Wl,-z,now'],
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': collector_folder,
  'install_rpath': '$ORIGIN',
}

core_library = shared_library('trace-core',
  files('capture_range.c', 'catch.c', 'children.c', 'collector.c', 'process.c', 'real.c',
    'texts.c', 'thread.c', 'writer.c'),
  dependencies: [records, threads, dl],
  link_with: common,
  kwargs: collector_settings,
)

core = declare_dependency(link_with: core_library, dependencies: [records, threads, dl])
