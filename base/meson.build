jansson = dependency('jansson', version: '>= 2.11')
math = cc.find_library('m')

base_sources = files(
  'demangle.c',
  'failure.c',
  'files.c',
  'frame_owner.c',
  'id_set.c',
  'lockstep.c',
  'map.c',
  'memory.c',
  'process.c',
  'progress.c',
  'rank_list.c',
  'scratch.c',
  'short_name.c',
  'source_table.c',
  'spans.c',
  'sql_module.c',
  'stack.c',
  'user_cache.c',
  'utf8.c',
  'words.c',
  'work_pool.c',
)

base_needs = [sanitizers, records, jansson, threads, dl, math, declare_dependency(link_with: common)]
base = declare_dependency(
  link_with: static_library('base', base_sources, dependencies: base_needs),
  dependencies: base_needs,
)
