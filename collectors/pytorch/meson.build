shared_library('trace-pytorch', files('injection.c', 'observer.c'),
  dependencies: core,
  kwargs: collector_settings,
)
install_data('pytorch_ranges.py', install_dir: collector_folder)
