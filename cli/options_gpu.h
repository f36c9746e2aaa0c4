/* The options of `trace profile` for the GPU, for ranges and for capture ranges. Each takes a
 * struct profile. */
#pragma once

#include "cli/options.h"

int take_capture_range(void *context, const char *value);
int take_capture_range_end(void *context, const char *value);
int take_nvtx_capture(void *context, const char *value);
int take_domain_include(void *context, const char *list);
int take_domain_exclude(void *context, const char *list);
int take_pytorch(void *context, const char *modes);
int take_kernel(void *context, const char *pattern);
int take_kernel_skip(void *context, const char *number);
int take_kernel_count(void *context, const char *number);
int take_graph_trace(void *context, const char *value);
int take_cupti(void *context, const char *path);
int take_counted_gpus(void *context, const char *list);
int take_counter_frequency(void *context, const char *number);

/* Once all options are known: refuses those that cannot work together. */
int check_gpu_options(struct profile *profile);
