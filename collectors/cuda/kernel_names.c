#include "collectors/cuda/kernel_names.h"

#include <regex.h>
#include <stdlib.h>

#include "collectors/core/collector.h"
#include "common/hash.h"

enum {
	BUCKETS = 4096,
	HINTS = 1024,
};

/* From libsupc++, linked statically: loading a libstdc++ could displace the program's own. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status)
	__attribute__((weak));

static struct kernel_name *_Atomic buckets[BUCKETS];
/* What was last found at an address. Names of templates are long, and slow to hash. */
static const struct kernel_name *_Atomic hints[HINTS];
static struct kernel_name unnamed = {.demangled = "(unnamed kernel)"};
static const struct gpu_settings *settings;
static regex_t pattern;
static bool has_pattern;
static _Atomic bool launched_any;
static _Atomic int64_t turns;

/* A C++ symbol as it was declared, or NULL for any other. The caller frees it. */
static char *symbol_demangle(const char *symbol)
{
	if (!__cxa_demangle || !symbol || strncmp(symbol, "_Z", 2) != 0)
		return NULL;
	return __cxa_demangle(symbol, NULL, NULL, NULL);
}

void kernel_names_start(void)
{
	settings = &trace_core_settings()->gpu;
	has_pattern = settings->kernel_pattern[0] &&
		      regcomp(&pattern, settings->kernel_pattern, REG_EXTENDED | REG_NOSUB) == 0;
	unnamed.matches = !has_pattern;
}

static struct kernel_name *create(const char *symbol, size_t length)
{
	struct kernel_name *kernel = malloc(sizeof(*kernel) + length + 1);

	if (!kernel)
		return NULL;
	memcpy(kernel->symbol, symbol, length + 1);

	char *demangled = symbol_demangle(symbol);

	kernel->demangled = demangled ? demangled : kernel->symbol;
	kernel->matches = !has_pattern || regexec(&pattern, kernel->demangled, 0, NULL, 0) == 0;
	launched_any = true;
	return kernel;
}

/* Two threads may both add a new name, which only wastes a few bytes. */
static __attribute__((cold)) const struct kernel_name *find_by_text(const char *symbol)
{
	size_t length = strlen(symbol);
	struct kernel_name *_Atomic *bucket = &buckets[hash_bytes(0, symbol, length) % BUCKETS];
	struct kernel_name *kernel = *bucket;

	while (kernel && strcmp(kernel->symbol, symbol) != 0)
		kernel = kernel->next;
	if (kernel)
		return kernel;
	kernel = create(symbol, length);
	if (!kernel)
		return &unnamed;
	kernel->next = *bucket;
	while (!atomic_compare_exchange_weak(bucket, &kernel->next, kernel))
		;
	return kernel;
}

const struct kernel_name *kernel_name_find(const char *symbol)
{
	if (!symbol)
		return &unnamed;

	const struct kernel_name *_Atomic *hint = &hints[hash_word(0, (uintptr_t)symbol) % HINTS];
	const struct kernel_name *kernel = *hint;

	if (unlikely(!kernel || kernel == &unnamed || strcmp(kernel->symbol, symbol) != 0))
		*hint = kernel = find_by_text(symbol);
	return kernel;
}

bool kernel_take_turn(const struct kernel_name *kernel)
{
	if (!kernel->matches)
		return false;
	if (!has_pattern && !settings->kernel_skip && !settings->kernel_count)
		return true;

	int64_t turn = atomic_fetch_add(&turns, 1) - settings->kernel_skip;

	return turn >= 0 && (!settings->kernel_count || turn < settings->kernel_count);
}

void kernel_return_turn(const struct kernel_name *kernel)
{
	if (kernel->matches)
		atomic_fetch_sub(&turns, 1);
}

void kernel_names_finish(void)
{
	if (launched_any && (has_pattern || settings->kernel_skip) &&
	    turns <= settings->kernel_skip)
		trace_core_note(SEVERITY_WARNING, "no-kernel-chosen", RECORD_NULL,
				"no kernel was kept: %lld launches matched --kernel '%s', and "
				"--kernel-skip is %lld",
				(long long)turns, settings->kernel_pattern,
				(long long)settings->kernel_skip);
}
