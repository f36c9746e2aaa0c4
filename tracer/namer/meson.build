executable('trace-namer', files('answers.c', 'call_path.c', 'main.c'),
  dependencies: symbols,
  export_dynamic: true,
  install: true,
  install_dir: collector_folder,
)
