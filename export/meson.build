jansson = dependency('jansson', version: '>= 2.11')

embed_sql = [python, '-B', files('../tools/generate/sql_modules.py'), '@OUTPUT@']

export_sources = []
export_needs = [tracer, jansson]
foreach folder : ['analysis', 'nsys', 'query', 'stats', 'status', 'tracks', 'formats', 'view']
  subdir(folder)
endforeach

export = declare_dependency(
  link_with: static_library('export', export_sources, dependencies: export_needs),
  dependencies: export_needs,
)
