# What the sampler and the namer share. Their module finds its helpers in them.
symbols = declare_dependency(
  link_whole: static_library('symbols', files('mapped.c', 'objects.c', 'ranges.c', 'stack_ids.c',
      'symbols.c'),
    dependencies: tracer,
  ),
  dependencies: [tracer, dl],
)

dw = dependency('libdw', required: get_option('libdw'))
if dw.found()
  shared_module('trace-debug-info', files('debug_info.c'),
    name_prefix: '',
    dependencies: [records, dw],
    install: true,
    install_dir: collector_folder,
  )
else
  warning('left out: the files and lines of call sites and samples, which need libdw')
endif
