sites = declare_dependency(
  link_with: static_library('sites',
    files('call_paths.c', 'code.c', 'paths.c', 'python_calls.c', 'sites.c', 'walk.c'),
    dependencies: core,
    link_with: common,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
)
