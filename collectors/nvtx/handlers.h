/* What NVTX's functions do here. A domain's handle is its registered name; NULL is the default. */
#pragma once

#include "collectors/nvtx/abi.h"

/* events.c */
void on_mark(const char *name);
void on_mark_wide(const wchar_t *name);
void on_mark_ex(const struct event_attributes *attributes);
void on_domain_mark(const char *domain, const struct event_attributes *attributes);
uint64_t on_start(const char *name);
uint64_t on_start_wide(const wchar_t *name);
uint64_t on_start_ex(const struct event_attributes *attributes);
uint64_t on_domain_start(const char *domain, const struct event_attributes *attributes);
void on_end(uint64_t range);
void on_domain_end(const char *domain, uint64_t range);
int on_push(const char *name);
int on_push_wide(const wchar_t *name);
int on_push_ex(const struct event_attributes *attributes);
int on_domain_push(const char *domain, const struct event_attributes *attributes);
int on_pop(void);
int on_domain_pop(const char *domain);

struct user_lock;

struct user_lock *on_lock_create(const char *domain, const struct lock_attributes *attributes);
void on_lock_destroy(struct user_lock *lock);
void on_acquire_start(const struct user_lock *lock);
void on_acquire_failed(const struct user_lock *lock);
void on_acquire_success(const struct user_lock *lock);
void on_releasing(const struct user_lock *lock);

/* names.c */
const char *on_domain_create_wide(const wchar_t *name);
const char *on_register(const char *domain, const char *chars);
const char *on_register_wide(const char *domain, const wchar_t *wide);
void on_category(uint32_t category, const char *name);
void on_category_wide(uint32_t category, const wchar_t *name);
void on_domain_category(const char *domain, uint32_t category, const char *name);
void on_domain_category_wide(const char *domain, uint32_t category, const wchar_t *name);
const void *on_resource_create(const char *domain, const struct resource_attributes *attributes);

/* The things that have naming functions of their own: name, type, and C type of the identifier. */
#define NAMED_RESOURCES(X)                                                                         \
	X(thread, RESOURCE_THREAD, uint32_t)                                                       \
	X(device, RESOURCE_CUDA_DEVICE, int)                                                       \
	X(context, RESOURCE_CUDA_CONTEXT, intptr_t)                                                \
	X(stream, RESOURCE_CUDA_STREAM, intptr_t)                                                  \
	X(event, RESOURCE_CUDA_EVENT, intptr_t)                                                    \
	X(cl_device, RESOURCE_OPENCL_DEVICE, intptr_t)                                             \
	X(cl_context, RESOURCE_OPENCL_CONTEXT, intptr_t)                                           \
	X(cl_queue, RESOURCE_OPENCL_QUEUE, intptr_t)                                               \
	X(cl_memory, RESOURCE_OPENCL_MEMORY, intptr_t)                                             \
	X(cl_sampler, RESOURCE_OPENCL_SAMPLER, intptr_t)                                           \
	X(cl_program, RESOURCE_OPENCL_PROGRAM, intptr_t)                                           \
	X(cl_event, RESOURCE_OPENCL_EVENT, intptr_t)

#define DECLARE_NAMERS(thing, resource_type, identifier_type)                                      \
	void on_name_##thing(identifier_type identifier, const char *name);                        \
	void on_name_##thing##_wide(identifier_type identifier, const wchar_t *name);

NAMED_RESOURCES(DECLARE_NAMERS)
