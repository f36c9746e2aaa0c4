# The sampler. Without it the rest works, and a run that needs it says so.
unwind = dependency('libunwind-generic', required: get_option('sampler'))
dw = dependency('libdw', required: get_option('sampler'))

if unwind.found() and dw.found() and host_machine.cpu_family() == 'x86_64'
  executable('trace-sampler',
    files('backtraces.c', 'core_use.c', 'counters.c', 'main.c', 'naming.c', 'node.c', 'objects.c',
      'outlet.c', 'perf.c', 'runs.c', 'samples.c', 'space.c', 'symbols.c', 'unwind.c'),
    dependencies: [tracer, unwind, dw],
    install: true,
    install_dir: collector_folder,
  )
else
  warning('left out: --sample and backtraces, which need x86-64, libunwind and libdw')
endif
