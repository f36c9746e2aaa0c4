nccl_library = shared_library('trace-nccl',
  files('calls.c', 'communicators.c', 'operations.c', 'plugin.c', 'plugin_choice.c'),
  dependencies: [core, sites],
  kwargs: collector_settings,
)

# plugin_choice.c says why it has this soname.
shared_library('trace-nccl-entry', 'entry.c',
  link_with: nccl_library,
  kwargs: entry_settings + {
    'link_args': entry_settings['link_args'] + ['-Wl,-soname,libnccl-profiler.so'],
  },
)
