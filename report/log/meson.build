report_sources += files(
  'packer.c',
  'reader.c',
  'trim.c',
  'unpacker.c',
)
