display_sources += files(
  'analysis_results.c',
  'call_tree.c',
  'index.c',
  'lane_reader.c',
  'lane_writer.c',
  'layout.c',
  'matrix.c',
  'name_totals.c',
  'piece.c',
  'rank_times.c',
  'sums.c',
)
