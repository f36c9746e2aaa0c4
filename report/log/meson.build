report_sources += files(
  'failure_note.c',
  'packer.c',
  'reader.c',
  'trim.c',
  'unpacker.c',
)
