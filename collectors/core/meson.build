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

# Some runtimes load the tool that a variable names, and look a function up in it. That function is
# in a small library of its own, which is not preloaded, so that the program cannot find it.
entry_settings = collector_settings + {'dependencies': records}

objects = static_library('objects', 'object.c',
  include_directories: top,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

core_library = shared_library('trace-core',
  files('capture_range.c', 'catch.c', 'children.c', 'collector.c', 'labels.c', 'loads.c',
    'process.c', 'redirect.c', 'shell.c', 'texts.c', 'thread.c', 'writer.c'),
  dependencies: [records, threads, dl],
  link_with: [common, objects],
  link_depends: 'versions.map',
  kwargs: collector_settings + {
    'link_args': collector_settings['link_args'] +
      ['-Wl,--version-script=' + meson.current_source_dir() / 'versions.map'],
  },
)

core = declare_dependency(link_with: [core_library, objects], dependencies: [records, threads, dl])
