/* Learns of each library that is loaded, and redirects the functions that collectors want of it.
 *
 * The C library's start-up code, which every shared object is linked with, calls __gmon_start__ if
 * that exists. The loader runs it after it has relocated all that one dlopen() brings, and before
 * their constructors. Unlike a wrapper of dlopen() or dlsym(), this leaves the loader to see their
 * true callers; and unlike LD_AUDIT before glibc 2.35, it does not slow every call between
 * libraries. It may run before any constructor, ours included.
 */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "collectors/core/redirect.h"
#include "common/environment.h"

enum {
	INTERCEPTIONS_MAX = 16,
};

/* How many objects the loader has ever added and removed. */
struct loader_counts {
	unsigned long long added;
	unsigned long long removed;
};

/* Written within dl_iterate_phdr(), whose lock is recursive. */
static const struct interception *interceptions[INTERCEPTIONS_MAX + 1];
static struct loader_counts seen;

_Atomic uint64_t trace_core_unloads;

static pid_t first_pid;

/* A program built with -pg has that function itself, and so is the one that libraries would call.
 */
static void on_start(void);
static const char *const start_name[] = {"__gmon_start__"};
static void *const start_wrapper[1][1] = {{(void *)on_start}};
static void (*_Atomic gprof_start)(void);
static const struct interception gprof = {
	INTERCEPTION_OF(SOURCE_COUNT, start_name, start_wrapper, &gprof_start)};

/* Calls `visit` for the latest `count` objects. New ones are always last. */
struct walk {
	unsigned long long count;
	void (*visit)(const struct object *object, void *context);
	void *context;
	unsigned long long left;
};

static int count_object(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)info;
	(void)size;
	((struct walk *)context)->left++;
	return 0;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct walk *walk = context;

	(void)size;
	if (walk->left-- <= walk->count) {
		struct object object = object_from_headers(info);

		walk->visit(&object, walk->context);
	}
	return 0;
}

static void walk_latest(struct walk walk)
{
	dl_iterate_phdr(count_object, &walk);
	dl_iterate_phdr(visit_object, &walk);
}

static bool is_collector(const struct object *object)
{
	return strstr(object->path, "/" COLLECTOR_PREFIX);
}

static void hash_names(const struct interception *interception)
{
	for (size_t name = 0; name < interception->name_count; name++)
		interception->hashes[name] = symbol_hash(interception->names[name]);
}

static void add_interceptions(const struct object *object, void *context)
{
	const struct interception *const *listed = object_address(object, "trace_interceptions");
	size_t *count = context;

	for (; listed && *listed && *count < INTERCEPTIONS_MAX; listed++) {
		hash_names(*listed);
		interceptions[(*count)++] = *listed;
	}
}

static void tell_missed(const struct interception *interception, const struct object *library,
			const char *reason)
{
	if (interception != &gprof && trace_core_wants(interception->source))
		trace_core_give_up(interception->source, "not-intercepted",
				   "calls to %s are not recorded: %s", library->path, reason);
}

#define REFUSED "the system does not let a process change its own symbol tables"

struct redirection {
	const struct interception *interception;
	const struct object *library;
	int copy;
	bool is_refused;
};

static void redirect_user(const struct object *user, void *context)
{
	struct redirection *made = context;

	made->is_refused |=
		!redirect_references(made->interception, made->copy, made->library, user);
}

/* Only the objects that came with a library can be bound to it already. */
static void redirect(const struct interception *interception, const struct object *library,
		     unsigned long long new_count)
{
	struct redirection made = {interception, library, redirect_symbols(interception, library),
				   false};

	if (made.copy >= 0)
		walk_latest((struct walk){new_count, redirect_user, &made, 0});
	if (made.copy == REDIRECT_NO_COPY)
		tell_missed(interception, library,
			    "too many other libraries have the same functions");
	if (made.copy == REDIRECT_REFUSED || made.is_refused)
		tell_missed(interception, library, REFUSED);
}

/* The executable calls its own functions directly, so only some of their calls would be seen. */
static void examine(const struct object *object, void *new_count)
{
	if (!*object->path)
		redirect(&gprof, object, *(unsigned long long *)new_count);
	else if (!is_collector(object))
		for (const struct interception **each = interceptions; *each; each++)
			redirect(*each, object, *(unsigned long long *)new_count);
}

struct check {
	unsigned long long settled; /* this many objects are known to be relocated */
	bool is_done;
};

static int catch_up(struct dl_phdr_info *info, size_t size, void *context)
{
	struct check *check = context;
	struct loader_counts before = seen;
	unsigned long long new_count = info->dlpi_adds - before.added;

	(void)size;
	check->is_done = !new_count || info->dlpi_adds == check->settled;
	check->settled = info->dlpi_adds;
	if (!new_count || !check->is_done)
		return 1;
	seen = (struct loader_counts){info->dlpi_adds, info->dlpi_subs};
	trace_core_unloads = seen.removed;
	if (!before.added) {
		first_pid = getpid();
		hash_names(&gprof);
		walk_latest((struct walk){new_count, add_interceptions, &(size_t){0}, 0});
	}
	for (const struct interception **each = interceptions;
	     *each && before.added && seen.removed != before.removed; each++)
		redirect_forget_unloaded(*each);
	walk_latest((struct walk){new_count, examine, &new_count, 0});
	return 1;
}

__attribute__((constructor)) static void examine_new_objects(void)
{
	int saved_errno = errno;
	struct check check = {0};
	Dl_info unused;

	/* Another thread's dlopen() may still be relocating what it added. dladdr1() waits for it.
	 */
	while (dl_iterate_phdr(catch_up, &check) && !check.is_done)
		dladdr1(NULL, &unused, NULL, 0);
	errno = saved_errno;
}

static void on_start(void)
{
	examine_new_objects();
	if (gprof_start)
		gprof_start();
}

/* The loader binds a plain reference to a library's oldest version even if that is hidden, while
 * dlsym() does not find it. */
EXPORTED void trace_core_on_start(void);
__asm__(".symver trace_core_on_start, __gmon_start__@TRACE_START");

void trace_core_on_start(void)
{
	on_start();
}

/* Programs ask this to learn which file a function is from. */
EXPORTED int dladdr(const void *address, Dl_info *info)
{
	int is_found = dladdr1(address, info, NULL, 0);

	if (!is_found || !info->dli_fname || !strstr(info->dli_fname, "/" COLLECTOR_PREFIX))
		return is_found;
	for (const struct interception **each = interceptions; *each; each++) {
		size_t name_count = (*each)->name_count;

		for (size_t at = 0; at < name_count * (size_t)(*each)->copy_count; at++) {
			if ((*each)->wrappers[at] != address || !(*each)->targets[at])
				continue;
			is_found = dladdr1((*each)->targets[at], info, NULL, 0);
			info->dli_sname = (*each)->names[at % name_count];
			info->dli_saddr = (void *)address;
			return is_found;
		}
	}
	return is_found;
}

static void tell_if_wanted(const struct object *object, void *reason)
{
	for (const struct interception **each = interceptions; *each; each++) {
		/* Each namespace has a C library of its own. */
		if ((*each)->source != SOURCE_OSRT && *object->path && !is_collector(object) &&
		    redirect_is_wanted(*each, object)) {
			tell_missed(*each, object, reason);
			return;
		}
	}
}

/* What the loader tells debuggers. Version 2, of glibc 2.35, links the namespaces. */
struct namespace
{
	struct r_debug debug;
	const struct namespace *next;
};

static int tell_unseen(struct dl_phdr_info *info, size_t size, void *context)
{
	struct object executable = object_from_headers(info);
	const struct namespace *space =
		address_pointer(object_dynamic_value(&executable, DT_DEBUG));
	bool has_others = space && space->debug.r_version >= 2;

	(void)size;
	(void)context;
	/* The count includes other namespaces and failed loads, so it may take in older objects. */
	walk_latest((struct walk){info->dlpi_adds - seen.added, tell_if_wanted,
				  "it was linked without the C library's start files", 0});
	while (has_others && (space = space->next)) {
		for (const struct link_map *map = space->debug.r_map; map; map = map->l_next) {
			struct object object = object_from_map(map);

			tell_if_wanted(&object, "it was loaded with dlmopen; use dlopen");
		}
	}
	return 1;
}

/* A forked child may have been left with the lock of dl_iterate_phdr() held. */
__attribute__((destructor)) static void on_end(void)
{
	if (getpid() == first_pid)
		dl_iterate_phdr(tell_unseen, NULL);
}
