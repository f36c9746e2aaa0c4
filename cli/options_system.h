/* The options of `trace profile` for sampling and the OS runtime. Each takes a struct profile. */
#pragma once

int take_sample(void *context, const char *value);
int take_sampling_frequency(void *context, const char *hertz);
int take_sample_stack_size(void *context, const char *size);
int take_context_switches(void *context, const char *value);
int take_osrt_threshold(void *context, const char *time);
int take_osrt_backtrace_threshold(void *context, const char *time);
