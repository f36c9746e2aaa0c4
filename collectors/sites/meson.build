sites = declare_dependency(
  link_with: static_library('sites', files('sites.c', 'symbols.c'),
    dependencies: core,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
)
