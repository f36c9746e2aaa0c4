sqlite = dependency('sqlite3', version: '>= 3.26')
zstd = dependency('libzstd', version: '>= 1.4')

report_sources = [generated[2], files('roles.c')]
foreach folder : ['clock', 'convert', 'log', 'merge', 'nsys', 'store']
  subdir(folder)
endforeach

report_needs = [base, sqlite, zstd]
report = declare_dependency(
  link_with: static_library('report', report_sources, dependencies: report_needs),
  dependencies: report_needs,
)
