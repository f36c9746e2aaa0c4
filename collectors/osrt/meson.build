# The condition variables of glibc before 2.3.2 are another type, so calls to those must pass us by.
versions = host_machine.cpu_family() == 'x86_64' ? files('versions.map') : []
osrt_link_args = collector_settings['link_args']
foreach script : versions
  osrt_link_args += '-Wl,--version-script=' + meson.current_source_dir() / fs.name(script)
endforeach

osrt_library = shared_library('trace-osrt',
  files('backtrace.c', 'calls.c', 'tallies.c', 'wrappers.c'),
  dependencies: core,
  link_with: common,
  link_depends: versions,
  kwargs: collector_settings + {'link_args': osrt_link_args},
)
