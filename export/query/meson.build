export_sources += files('connection.c', 'module.c', 'printer.c', 'scan.c', 'words.c')
