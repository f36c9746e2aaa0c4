#include "collectors/cuda/backtraces.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/sites/sites.h"
#include "common/environment.h"
#include "common/hash.h"

enum {
	MAX_ADDRESSES = 48,
	MAX_LINES = 2 * MAX_ADDRESSES,
	MAX_NAME_BYTES = 300,
	TEXT_BYTES = 16 * 1024,
};

enum owner {
	OWNER_PROGRAM,
	OWNER_CUDA,    /* or we; so is all that it called */
	OWNER_OPENACC, /* which may also have called the program, as OpenMP's runtime */
};

/* One function of a backtrace. An address has several where calls were inlined. */
struct line {
	struct line *caller;
	enum owner owner;
	const char *function; /* as a symbol; NULL if unknown */
	char *text;
};

/* An address with its lines, or the hash of a backtrace that was recorded. */
struct known {
	uint64_t key;
	struct line *lines;
};

struct backtrace {
	struct backtrace *next;
	int64_t number;
	const char *call_name;
	const struct kernel_name *kernel;
	int depth;
	void *stack[MAX_ADDRESSES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the list and the trees */
static struct backtrace *waiting;
static void *addresses, *backtraces;

static int compare(const void *one, const void *other)
{
	uint64_t left = ((const struct known *)one)->key,
		 right = ((const struct known *)other)->key;

	return (left > right) - (left < right);
}

static struct known *find(void **tree, uint64_t key)
{
	pthread_mutex_lock(&lock);

	struct known **found = tfind(&(struct known){.key = key}, tree, compare);
	struct known *known = found ? *found : NULL;

	pthread_mutex_unlock(&lock);
	return known;
}

/* Returns false if another thread was first. */
static bool add(void **tree, struct known known)
{
	struct known *copy = malloc(sizeof(*copy));

	if (!copy)
		return false;
	*copy = known;
	pthread_mutex_lock(&lock);

	struct known **found = tsearch(copy, tree, compare);
	bool is_new = found && *found == copy;

	pthread_mutex_unlock(&lock);
	if (!is_new)
		free(copy);
	return is_new;
}

static bool starts_with(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static enum owner owner_of(const struct record_site *site)
{
	const char *object = site->object ? basename(site->object) : "";
	const char *file = site->file ? basename(site->file) : "";

	if (starts_with(object, COLLECTOR_PREFIX) || starts_with(object, "libcuda.") ||
	    starts_with(object, "libcudart") || starts_with(object, "libcupti") ||
	    strcmp(file, "cuda_runtime.h") == 0 || strstr(file, ".stub.c") ||
	    (site->function && strstr(site->function, "__device_stub_")))
		return OWNER_CUDA;
	return starts_with(object, "libgomp") || starts_with(object, "libacc") ? OWNER_OPENACC
									       : OWNER_PROGRAM;
}

static void add_line(const struct record_site *site, void *argument)
{
	struct line ***end = argument;
	struct line *line = calloc(1, sizeof(*line));
	char *demangled = symbol_demangle(site->function);
	const char *function = demangled ? demangled : site->function ? site->function : "?";
	int length = -1;

	if (line && site->file)
		length = asprintf(&line->text, "%.*s at %s:%lld", MAX_NAME_BYTES, function,
				  site->file, (long long)site->line);
	else if (line)
		length = asprintf(&line->text, "%.*s in %s+0x%llx", MAX_NAME_BYTES, function,
				  site->object ? site->object : "?",
				  (long long)(site->object ? site->position : site->address));
	free(demangled);
	if (length < 0) {
		free(line);
		return;
	}
	line->owner = owner_of(site);
	line->function = site->function ? strdup(site->function) : NULL;
	**end = line;
	*end = &line->caller;
}

static const struct line *lines_of(const void *address)
{
	const struct known *known = find(&addresses, (uintptr_t)address);
	struct line *lines = NULL, **end = &lines;

	if (known)
		return known->lines;
	site_describe(address, add_line, &end);
	add(&addresses, (struct known){(uintptr_t)address, lines});
	return lines;
}

/* The runtime may be linked statically, and a kernel has a stub of its own name on the host. */
static bool is_cudas(const struct line *line, const struct backtrace *taken)
{
	const struct kernel_name *kernel = taken->kernel;

	return line->owner == OWNER_CUDA ||
	       (line->function && kernel && strcmp(line->function, kernel->symbol) == 0) ||
	       (line->function &&
		starts_with(line->function + strspn(line->function, "_"), taken->call_name));
}

static void record(const struct backtrace *taken)
{
	const struct line *lines[MAX_LINES];
	char *text = calloc(1, TEXT_BYTES);
	int count = 0, first = 0;

	for (int index = 0; index < taken->depth; index++)
		for (const struct line *line = lines_of(taken->stack[index]);
		     line && count < MAX_LINES; line = line->caller)
			lines[count++] = line;
	for (int index = 0; index < count; index++)
		if (is_cudas(lines[index], taken) ||
		    (index == first && lines[index]->owner == OWNER_OPENACC))
			first = index + 1;
	for (size_t index = (size_t)first, used = 0;
	     text && index < (size_t)count && used < TEXT_BYTES; index++)
		used += (size_t)snprintf(text + used, TEXT_BYTES - used, "%s%s", used ? "\n" : "",
					 lines[index]->text);
	if (first < count)
		trace_core_record(FACT_CUDA_STACK(.stack = taken->number,
						  .site = lines[first]->text, .frames = text));
	free(text);
}

/* Returns whether it is new. */
static bool take(const struct call *call, struct backtrace *taken)
{
	taken->call_name = call->name;
	taken->kernel = call->origin.kernel;
	taken->depth = site_walk(taken->stack, MAX_ADDRESSES);

	uint64_t hash = hash_bytes(0, taken->stack, (size_t)taken->depth * sizeof(void *)) >> 1;

	taken->number = (int64_t)hash;
	return !find(&backtraces, hash) && add(&backtraces, (struct known){.key = hash});
}

int64_t backtrace_now(const struct call *call)
{
	struct backtrace taken;

	if (take(call, &taken))
		record(&taken);
	return taken.number;
}

int64_t backtrace_later(const struct call *call)
{
	struct backtrace taken;
	struct backtrace *copy = take(call, &taken) ? malloc(sizeof(*copy)) : NULL;

	if (copy) {
		*copy = taken;
		pthread_mutex_lock(&lock);
		copy->next = waiting;
		waiting = copy;
		pthread_mutex_unlock(&lock);
	}
	return taken.number;
}

void backtraces_name(int64_t deadline_ns)
{
	while (host_ns() < deadline_ns) {
		pthread_mutex_lock(&lock);

		struct backtrace *taken = waiting;

		if (taken)
			waiting = taken->next;
		pthread_mutex_unlock(&lock);
		if (!taken)
			return;
		record(taken);
		free(taken);
	}
}
