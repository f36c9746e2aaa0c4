report_sources += files(
  'cut.c',
  'failure_note.c',
  'old_facts.c',
  'packer.c',
  'reader.c',
  'trim.c',
  'unpacker.c',
  'writer.c',
)
