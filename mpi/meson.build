mpi_wrappers = custom_target('mpi-wrappers',
  input: 'calls.def',
  output: ['mpi_calls.h', 'mpi_wrappers.c'],
  command: [python, '-B', files('../tools/generate/mpi_calls.py'), '@OUTDIR@', '@INPUT@'],
)

# So that hot calls can inline their meanings.
lto = cc.get_id() == 'gcc' ? ['-flto=auto'] : []

shared_library('trace-mpi',
  mpi_wrappers,
  files(
    'call.c', 'channel.c', 'collective.c', 'comm.c', 'completion.c', 'constructors.c', 'heap.c',
    'io.c', 'jump.c', 'library.c', 'lifetime.c', 'linked_in.c', 'members.c', 'missed.c',
    'nesting.c', 'one_sided.c', 'point_to_point.c', 'poll.c', 'request.c', 'route.c', 'spawn.c',
    'table.c',
  ),
  dependencies: [core, sites],
  link_with: common,
  kwargs: collector_settings + {
    'c_args': collector_settings['c_args'] + lto,
    'link_args': collector_settings['link_args'] + lto,
  },
)
