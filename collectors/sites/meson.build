sites = declare_dependency(
  link_with: static_library('sites', files('paths.c', 'sites.c'),
    dependencies: core,
    link_with: common,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
)
