sqlite = dependency('sqlite3', version: '>= 3.26')
zstd = dependency('libzstd', version: '>= 1.4')

report_sources = [generated[2], files('roles.c')]
foreach folder : ['clock', 'convert', 'log', 'merge', 'nsys', 'store', 'summary']
  subdir(folder)
endforeach

# Loading two words at once stalls if they were just stored one by one, as a row's cells are.
report_flags = cc.get_supported_arguments('-fno-tree-slp-vectorize')
report_needs = [base, sqlite, zstd]
report = declare_dependency(
  link_with: static_library('report', report_sources, dependencies: report_needs,
                            c_args: report_flags),
  dependencies: report_needs,
)
