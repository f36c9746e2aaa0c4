report_sources += files('import.c', 'source.c')
foreach name, inputs : {
  'steps': ['import.sql', 'import_mpi.sql', 'import_gpu.sql'],
  'tables': ['source.sql'],
}
  report_sources += custom_target('nsys-' + name,
    input: inputs,
    output: name + '_sql.c',
    command: [embed_sql, 'import_' + name, '@INPUT@'],
  )
endforeach
