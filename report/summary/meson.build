report_sources += files('totals.c')
