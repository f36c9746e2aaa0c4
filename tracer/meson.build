sqlite = dependency('sqlite3', version: '>= 3.26')
zstd = dependency('libzstd', version: '>= 1.4')
math = cc.find_library('m')

tracer_sources = [generated[2]] + files('sample/control.c')
foreach folder : ['base', 'clock', 'convert', 'launch', 'launcher', 'log', 'merge', 'record', 'report']
  subdir(folder)
endforeach

tracer_needs = [sanitizers, records, sqlite, zstd, threads, dl, math]
tracer = declare_dependency(
  link_with: static_library('tracer', tracer_sources,
    dependencies: tracer_needs,
    link_with: common,
  ),
  dependencies: tracer_needs,
)

subdir('sample')
