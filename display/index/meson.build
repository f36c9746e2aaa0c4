display_sources += files(
  'call_tree.c',
  'index.c',
  'lane_reader.c',
  'lane_writer.c',
  'matrix.c',
  'name_totals.c',
  'piece.c',
  'study.c',
  'sums.c',
)
