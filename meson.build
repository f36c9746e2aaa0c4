project('trace', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.60',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('python3', version: '>= 3.9')
top = include_directories('.')
threads = dependency('threads')
dl = cc.find_library('dl', required: false)

add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', language: 'c')
# gcc 8 gives this warning wrongly, where one designated initialiser holds another.
if cc.get_id() == 'gcc' and cc.version().version_compare('< 9')
  add_project_arguments('-Wno-missing-field-initializers', language: 'c')
endif
# Times and counts from an overwritten ring or a damaged file may be anything, and must only wrap.
add_project_arguments('-fwrapv', language: 'c')
add_project_arguments('-DTRACE_VERSION="@0@"'.format(meson.project_version()), language: 'c')

# b_sanitize would make the collectors need a runtime that programs lack. So they get UBSan's traps
# alone, and only our own processes get AddressSanitizer.
sanitizers = []
if get_option('sanitize')
  add_project_arguments('-fsanitize=undefined', '-fsanitize-undefined-trap-on-error', language: 'c')
  sanitizers += declare_dependency(
    compile_args: '-fsanitize=address',
    # Static, so that it comes before an allocator that the user preloads.
    link_args: ['-fsanitize=address', cc.get_id() == 'gcc' ? '-static-libasan' : '-static-libsan'],
  )
endif

# `trace` looks for its collectors in ../lib/trace from its own folder, so the tree can be moved.
collector_folder = get_option('bindir') / '..' / 'lib' / 'trace'

# A source is a folder with a meson.build, a records.def and a views.sql: see docs/records.md.
source_folders = [
  'collectors/sites',
  'collectors/nvtx',
  'collectors/cuda',
  'collectors/openacc',
  'collectors/nccl',
  'collectors/kokkos',
  'collectors/pytorch',
  'collectors/osrt',
  'collectors/openmp',
  'mpi',
]

declarations = files('common/records.def', 'report/clock/records.def')
foreach folder : ['report', 'report/summary', 'tracer/sampler'] + source_folders
  declarations += files(folder / 'records.def', folder / 'views.sql')
endforeach
declarations += files('model/views.sql', 'report/nsys/views.sql')

generated = custom_target('records',
  input: [declarations, 'mpi/calls.def'],
  output: ['records.h', 'record_writers.h', 'catalog.c', 'source_list.h'],
  command: [python, '-B', files('tools/generate/records.py'), '@OUTDIR@', '@INPUT@'],
  depend_files: files(
    'common/polls.h',
    'common/roles.h',
    'tools/generate/declarations.py',
    'tools/generate/mpi_calls.py',
    'tools/generate/roles.py',
    'tools/generate/sources.py',
    'tools/generate/views.py',
  ),
)
records = declare_dependency(sources: [generated[0], generated[1], generated[3]],
  include_directories: top)
embed_sql = [python, '-B', files('tools/generate/sql_modules.py'), '@OUTPUT@']

subdir('common')
subdir('collectors/core')
foreach folder : source_folders
  subdir(folder)
endforeach
foreach folder : ['base', 'report', 'tracer', 'model', 'analysis', 'display', 'export', 'viewer', 'cli']
  subdir(folder)
endforeach
subdir('packaging')
subdir('tools/benchmarks/scale')
