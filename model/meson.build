model_sources = files(
  'busy.c',
  'connection.c',
  'device_work.c',
  'events.c',
  'filter.c',
  'frames.c',
  'kernel_waits.c',
  'late_start.c',
  'messages.c',
  'model.c',
  'names.c',
  'needs.c',
  'open.c',
  'overlay.c',
  'parallel_scan.c',
  'printer.c',
  'reading.c',
  'samples.c',
  'scan.c',
  'spill.c',
  'stuck_transfers.c',
  'totals.c',
)

model_needs = [report]
model = declare_dependency(
  link_with: static_library('model', model_sources, dependencies: model_needs),
  dependencies: model_needs,
)
