# The sampler. Without it the rest works, and a run that needs it says so.
unwind = dependency('libunwind-generic', required: get_option('sampler'))

if unwind.found() and host_machine.cpu_family() == 'x86_64'
  executable('trace-sampler',
    files('backtraces.c', 'core_use.c', 'counters.c', 'main.c', 'naming.c', 'node.c', 'outlet.c',
      'perf.c', 'pids.c', 'runs.c', 'samples.c', 'space.c', 'unwind.c'),
    files('blocked.c', 'blocked_unwind.c', 'remote.c', 'watched.c'),
    files('background.c', 'claim.c', 'gpu_counters.c', 'gpus.c'),
    files('interpreter.c', 'live_values.c', 'python_binary.c', 'python_frames.c'),
    dependencies: [symbols, unwind],
    export_dynamic: true,
    install: true,
    install_dir: collector_folder,
  )
else
  warning('left out: --sample and backtraces, which need x86-64 and libunwind')
endif
