export_sources += files('connection.c', 'functions.c', 'module.c', 'printer.c', 'scan.c', 'words.c')
