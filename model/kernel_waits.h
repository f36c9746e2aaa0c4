/* When a kernel's wait for another rank's kernel held its own rank up.
 *
 * A kernel that waits does no harm while the GPU computes in another stream, or while the host has
 * work of its own. So only that part counts in which the GPU ran no other kernel, and the host was
 * waiting for it. The part that other kernels hid counts as far as it left transfers to run alone.
 *
 * Some runtimes, such as JAX's, wait outside all traced calls. Their host is taken to have waited
 * if it made no call until the kernel had ended, and its next came as the GPU finished something.
 */
#pragma once

#include "model/needs.h"

struct kernel_wait {
	struct span span; /* it ends as the late kernel begins */
	uint32_t kernel;
	uint32_t late_kernel;
	uint32_t call; /* in which the host waited; 0 if it was outside all */
	uint8_t kind;  /* an enum need_kind, other than NEED_AS_ROOT */
};

typedef VECTOR(struct kernel_wait) kernel_wait_list;

/* By process and end. The caller frees the items. */
kernel_wait_list kernel_waits_find(const struct model *model, const struct needs *needs);

/* The kernel that began last of those that this one needed, if that was after it; else 0. */
uint32_t kernel_waits_latest(const struct model *model, const struct needs *needs, uint32_t kernel);
