tracer_sources = []
foreach folder : ['control', 'launchers', 'probes', 'recorder', 'session', 'task']
  subdir(folder)
endforeach

tracer_needs = [report]
tracer = declare_dependency(
  link_with: static_library('tracer', tracer_sources, dependencies: tracer_needs),
  dependencies: tracer_needs,
)

subdir('symbols')
subdir('namer')
subdir('sampler')
