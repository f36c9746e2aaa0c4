# What is installed beside the programs.
data_folder = get_option('datadir')

install_subdir(meson.project_source_root() / 'docs/man',
  install_dir: get_option('mandir') / 'man1',
  strip_directory: true,
)
install_subdir(meson.project_source_root() / 'docs',
  install_dir: data_folder / 'doc/trace',
  strip_directory: true,
  exclude_directories: 'man',
)
install_data('completion.bash',
  install_dir: data_folder / 'bash-completion/completions',
  rename: 'trace',
)
install_data('modulefile',
  install_dir: data_folder / 'modulefiles/trace',
  rename: meson.project_version(),
)
