embed_assets = [python, '-B', files('../tools/generate/assets.py'), '@OUTPUT@']

display_sources = [custom_target('styles',
  input: files('overview/overview.css', 'overview/theme.css'),
  output: 'styles.c',
  command: [embed_assets, 'style_named', '@INPUT@'],
)]
display_sources += files('html.c')
foreach folder : ['figures', 'index', 'overview', 'tracks']
  subdir(folder)
endforeach

display_needs = [analysis]
display = declare_dependency(
  link_with: static_library('display', display_sources, dependencies: display_needs),
  dependencies: display_needs,
)
