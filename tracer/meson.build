sqlite = dependency('sqlite3', version: '>= 3.26')
zstd = dependency('libzstd', version: '>= 1.4')
math = cc.find_library('m')

tracer_sources = [generated[2]]
foreach folder : ['base', 'clock', 'convert', 'launcher', 'log', 'record', 'report']
  subdir(folder)
endforeach

tracer_needs = [records, sqlite, zstd, threads, dl, math]
tracer = declare_dependency(
  link_with: static_library('tracer', tracer_sources,
    c_args: '-DTRACE_VERSION="@0@"'.format(meson.project_version()),
    dependencies: tracer_needs,
    link_with: common,
  ),
  dependencies: tracer_needs,
)
