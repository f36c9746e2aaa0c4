page = files(
  'page/address.js',
  'page/api.js',
  'page/comparison.js',
  'page/console.js',
  'page/details.js',
  'page/dom.js',
  'page/flame.js',
  'page/gestures.js',
  'page/heat.js',
  'page/icon.svg',
  'page/index.html',
  'page/inspector.js',
  'page/iterations.js',
  'page/labels.js',
  'page/main.js',
  'page/overlays.js',
  'page/overview.js',
  'page/page.css',
  'page/paint.js',
  'page/palette.js',
  'page/panel.js',
  'page/ranks.js',
  'page/rows.js',
  'page/scene.js',
  'page/schema.js',
  'page/statistics.js',
  'page/table.js',
  'page/timeline.js',
  'page/toolbar.js',
  'page/tooltip.js',
  'page/words.js',
)
schema = custom_target('schema',
  input: [files('../analysis/tables.sql'), declarations],
  output: 'schema.json',
  command: [python, '-B', files('../tools/generate/schema_json.py'), '@OUTPUT@', '@INPUT@'],
  depend_files: files('../tools/generate/descriptions.py'),
)
viewer_sources = [custom_target('page',
  input: [page, schema],
  output: 'page.c',
  command: [embed_assets, 'page_file_named', '@INPUT@'],
)]

viewer_sources += files('cache.c', 'viewer.c')
viewer_sources += files(
  'routes/activity.c',
  'routes/durations.c',
  'routes/events.c',
  'routes/flame.c',
  'routes/iterations.c',
  'routes/matches.c',
  'routes/names.c',
  'routes/ranks.c',
  'routes/report.c',
  'routes/routes.c',
  'routes/rows.c',
  'routes/sql.c',
  'routes/stack.c',
  'routes/timeline.c',
)

microhttpd = dependency('libmicrohttpd', version: '>= 0.9.59', required: get_option('viewer'))
viewer_sources += files(microhttpd.found() ? 'routes/server.c' : 'routes/server_absent.c')
summary('trace view', microhttpd.found(), bool_yn: true)

viewer_needs = [display, microhttpd]
viewer = declare_dependency(
  link_with: static_library('viewer', viewer_sources, dependencies: viewer_needs),
  dependencies: viewer_needs,
)
