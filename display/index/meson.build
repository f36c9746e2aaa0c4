display_sources += files(
  'analysis_results.c',
  'call_tree.c',
  'index.c',
  'lane_reader.c',
  'lane_writer.c',
  'matrix.c',
  'name_totals.c',
  'piece.c',
  'sums.c',
)
