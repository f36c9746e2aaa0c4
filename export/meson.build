export_sources = files(
  'chrome.c',
  'csv.c',
  'formats.c',
  'html.c',
  'notes.c',
  'perfetto.c',
  'sqlite.c',
  'svg.c',
)

otf2 = dependency('otf2', version: '>= 3.0', required: get_option('otf2'))
if otf2.found()
  export_sources += files('otf2.c', 'otf2_archive.c', 'otf2_mpi.c')
else
  export_sources += files('otf2_absent.c')
endif
summary('OTF2 export', otf2.found(), bool_yn: true)

export_needs = [display, otf2]
export = declare_dependency(
  link_with: static_library('export', export_sources, dependencies: export_needs),
  dependencies: export_needs,
)
