executable('trace-namer', files('answers.c', 'cuda_stack.c', 'main.c'),
  dependencies: symbols,
  export_dynamic: true,
  install: true,
  install_dir: collector_folder,
)
