/* Works out which definition the loader would have chosen without our wrappers. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/openmp/gomp.h"
#include "common/hash.h"

#define ANY_RUNTIME_HAS "omp_get_thread_num"

enum {
	EXIT_UNDEFINED_SYMBOL = 127,
	HINTS = 1024,
};

/* The code of a loaded object. */
struct object {
	const char *name;
	int order; /* in which it was loaded */
	uintptr_t start;
	uintptr_t bytes;
};

struct binding {
	struct object object;
	bool has_runtime;
	struct runtime runtime;
	const struct binding *older;
};

FAST_THREAD_LOCAL const struct runtime *thread_runtime;

/* One that the program was linked with comes first for everybody. */
static struct runtime linked;
static _Atomic bool is_linked;
static const struct binding *_Atomic bindings;
static const struct binding *_Atomic hints[HINTS]; /* by the hash of a calling address */

static void do_nothing(void)
{
}

static _Noreturn void give_up(void)
{
	dprintf(STDERR_FILENO,
		"trace: the program calls a GOMP_ function that none of its libraries has\n");
	_exit(EXIT_UNDEFINED_SYMBOL);
}

/* Before glibc 2.36, RTLD_NEXT gives the oldest version, whose nested locks are another type. */
static void *find(void *scope, const char *name)
{
	void *address = strstr(name, "omp_set_") ? dlvsym(scope, name, "OMP_3.0") : NULL;

	return address ? address : dlsym(scope, name);
}

static void *handle_of(const void *address)
{
	Dl_info info;

	return address && dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
						 : NULL;
}

/* The handle is never closed, so the functions stay. */
static void fill(struct runtime *runtime, void *scope)
{
	void *library = handle_of(dlsym(scope, "GOMP_parallel"));

#define FIND(name, ...) *(void **)&runtime->name = find(scope, #name);
#define OR_GIVE_UP(name, ...) runtime->name = runtime->name ?: (gomp_function)give_up;
#define OR_NOTHING(name, ...) runtime->name = runtime->name ?: (gomp_function)do_nothing;
	FIND(omp_get_thread_num)
	FIND(omp_get_max_threads)
	GOMP_FUNCTIONS(FIND)
	GOMP_LOCKS(OR_NOTHING)
	GOMP_FUNCTIONS(OR_GIVE_UP)
	runtime->is_recorded = library && !dlsym(library, "__kmpc_fork_call") &&
			       runtime->omp_get_thread_num && runtime->omp_get_max_threads &&
			       trace_core_wants(SOURCE_OPENMP);
	dlerror();
}

__attribute__((constructor)) static void on_load(void)
{
	if (dlsym(RTLD_NEXT, "GOMP_parallel")) {
		fill(&linked, RTLD_NEXT);
		is_linked = true;
	}
	dlerror();
}

static int match_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct object *object = context;

	(void)size;
	for (int index = 0; index < info->dlpi_phnum; index++) {
		uintptr_t start = info->dlpi_addr + info->dlpi_phdr[index].p_vaddr;
		uintptr_t bytes = info->dlpi_phdr[index].p_memsz;

		if (info->dlpi_phdr[index].p_type == PT_LOAD && object->start - start < bytes) {
			*object = (struct object){info->dlpi_name, object->order, start, bytes};
			return 1;
		}
	}
	object->order++;
	return 0;
}

/* Outside all objects, it has no name and is one byte long. */
static struct object object_at(const void *address)
{
	struct object object = {.name = "", .start = (uintptr_t)address, .bytes = 1};

	dl_iterate_phdr(match_object, &object);
	return object;
}

static int match_runtime(struct dl_phdr_info *info, size_t size, void *name)
{
	const char *path = info->dlpi_name;

	(void)size;
	*(const char **)name = path;
	return strstr(path, "/libgomp") || strstr(path, "/libiomp") || strstr(path, "/libomp.") ||
	       strstr(path, "/libomp-");
}

/* An object takes a global runtime if that was there before it, and otherwise its own. */
static void *scope_for(struct object object)
{
	void *global = dlsym(RTLD_NEXT, ANY_RUNTIME_HAS);
	void *handle = *object.name ? dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *own = handle ? dlsym(handle, ANY_RUNTIME_HAS) : NULL;

	if (handle)
		dlclose(handle);
	if (global && (!own || object_at(global).order < object.order))
		return RTLD_NEXT;
	return handle_of(own);
}

static const struct binding *bind_object(const void *code)
{
	struct binding *binding = calloc(1, sizeof(*binding));

	if (!binding)
		abort(); /* as the runtime does without memory */
	binding->object = object_at(code);

	void *scope = scope_for(binding->object);
	const char *guess = NULL;

	binding->has_runtime = scope;
	if (!scope && dl_iterate_phdr(match_runtime, &guess))
		scope = dlopen(guess, RTLD_LAZY | RTLD_NOLOAD);
	fill(&binding->runtime, scope ? scope : RTLD_NEXT);
	binding->older = bindings;
	while (!atomic_compare_exchange_weak(&bindings, &binding->older, binding))
		continue;
	return binding;
}

static bool covers(const struct binding *binding, const void *code)
{
	return (uintptr_t)code - binding->object.start < binding->object.bytes;
}

static const struct binding *binding_of(const void *code)
{
	const struct binding *_Atomic *hint = &hints[hash_word(0, (uintptr_t)code) % HINTS];
	const struct binding *binding = *hint;

	if (likely(binding && covers(binding, code)))
		return binding;

	int saved_errno = errno;

	for (binding = bindings; binding && !covers(binding, code);)
		binding = binding->older;
	if (!binding)
		binding = bind_object(code);
	*hint = binding;
	errno = saved_errno;
	return binding;
}

/* After a tail call, `code` is in whoever called the caller: us, or something without OpenMP. */
const struct runtime *runtime_for(const void *code)
{
	extern const char __ehdr_start[] __attribute__((visibility("hidden")));
	extern const char __etext[] __attribute__((visibility("hidden")));

	if (likely(is_linked))
		return &linked;
	if (thread_runtime && (const char *)code >= __ehdr_start && (const char *)code < __etext)
		return thread_runtime;

	const struct binding *binding = binding_of(code);

	return binding->has_runtime || !thread_runtime ? &binding->runtime : thread_runtime;
}
