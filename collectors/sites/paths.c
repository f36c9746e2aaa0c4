#include "collectors/sites/paths.h"

#include <errno.h>
#include <stdio.h>

#include "collectors/core/collector.h"
#include "collectors/sites/code.h"
#include "common/futex.h"
#include "common/mapped_file.h"
#include "common/session.h"

#define AWAIT_LIMIT_NS (2 * NS_PER_S)

enum {
	MAX_OBJECTS = 1024,
	PATHS_BYTES = 128 * 1024,
};

/* An object of which the namer was told. */
struct object {
	const void *identity;
	uint32_t number;
	const char *path;
};

struct frame {
	uint64_t address;
	struct code code;
};

/* None of this is on the program's heap, or on a stack that may be small. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all below */
static struct object objects[MAX_OBJECTS];
static int object_count;
static char object_paths[PATHS_BYTES];
static size_t used_bytes;
static uint64_t known_unloads;
static char frames_text[CODE_PATH_MAX_FRAMES * CODE_FRAME_MAX_BYTES + 1];
static char python_text[CODE_PATH_MAX_PYTHON_CALLS * PYTHON_KEY_MAX_BYTES + 1];

/* That only costs telling the namer again. */
static void forget_objects(void)
{
	object_count = 0;
	used_bytes = 0;
}

static bool announce(const struct mapped_file *file, void *argument)
{
	const struct frame *frame = argument;

	if (frame->address - file->start >= file->end - file->start)
		return false;

	size_t length = (size_t)mapped_path_length(file->path);

	if (object_count == MAX_OBJECTS || used_bytes + length >= PATHS_BYTES)
		forget_objects();

	char *path = memcpy(object_paths + used_bytes, file->path, length);
	uint32_t number = ++trace_core_session()->last_code_object;

	path[length] = '\0';
	used_bytes += length + 1;
	objects[object_count++] = (struct object){frame->code.identity, number, path};
	trace_core_post(FACT_CODE_OBJECT(.number = number, .pid = getpid(),
					 .pid_namespace = own_pid_namespace(),
					 .start = (int64_t)file->start, .end = (int64_t)file->end,
					 .device = (int64_t)file->device,
					 .inode = (int64_t)file->inode,
					 .wall_ns = clock_ns(CLOCK_REALTIME), .path = path));
	return true;
}

/* NULL for code outside any file. */
static const struct object *object_of(struct frame *frame)
{
	if (!code_at(frame->address, &frame->code))
		return NULL;
	for (int index = 0; index < object_count; index++)
		if (objects[index].identity == frame->code.identity)
			return &objects[index];
	if (!mapped_files_visit("/proc/self/maps", announce, frame))
		announce(&(struct mapped_file){.end = UINT64_MAX, .path = frame->code.name}, frame);
	return &objects[object_count - 1];
}

/* A forked child is another image, of whose objects the namer knows nothing. */
static void start_anew(void)
{
	forget_objects();
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_anew);
}

/* Returns the end of what it printed. */
static char *add_frame(char *text, uintptr_t address, enum path_use use)
{
	struct frame frame = {.address = address};
	const struct object *object = object_of(&frame);
	uint64_t position = object ? address - frame.code.base : address;

	if (use == PATH_SITE)
		trace_core_record(FACT_SITE(.address = (int64_t)address, .line = RECORD_NULL,
					    .object = object ? object->path : NULL,
					    .position = object ? (int64_t)position : RECORD_NULL));
	return text + sprintf(text, CODE_FRAME_PRINTED, object ? object->number : 0, position);
}

static const char *print_python(const struct python_calls *python)
{
	char *end = python_text;

	for (int index = 0; python && index < python->count; index++)
		end += sprintf(end, PYTHON_KEY_PRINTED, python->keys[index]);
	return end > python_text ? python_text : NULL;
}

static void ask(struct record_code_path *path, const uintptr_t *addresses, int count,
		const struct python_calls *python)
{
	int saved_errno = errno;
	char *end = frames_text;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	/* After a dlclose, another library may take an earlier one's place. */
	if (known_unloads != trace_core_unloads)
		forget_objects();
	known_unloads = trace_core_unloads;
	*end = '\0';
	for (int index = 0; index < count; index++)
		end = add_frame(end, addresses[index], (enum path_use)path->use);
	path->frames = frames_text;
	path->python = print_python(python);
	trace_core_session()->unnamed_paths++;
	trace_core_post(FACT_AT_CODE_PATH(path));
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

void path_ask(struct record_code_path path, const struct walk *walk,
	      const struct python_calls *python)
{
	path.is_whole = walk->is_whole && (!python || python->is_whole);
	ask(&path, walk->addresses, walk->count, python);
}

void path_ask_site(const void *address)
{
	ask(&(struct record_code_path){.use = PATH_SITE,
				       .key = (int64_t)(uintptr_t)address,
				       .kernel = RECORD_NULL},
	    &(uintptr_t){(uintptr_t)address}, 1, NULL);
}

void paths_await(void)
{
	static atomic_bool is_in_vain;
	struct session *session = trace_core_session();
	int64_t deadline_ns = host_ns() + AWAIT_LIMIT_NS;
	int saved_errno = errno;

	for (uint32_t left; !is_in_vain && (left = session->unnamed_paths);) {
		/* The recorder looks for answers when it is awake. */
		session_wake_recorder(session);
		futex_wait(&session->unnamed_paths, left, NS_PER_MS);
		if (host_ns() > deadline_ns)
			is_in_vain = true;
	}
	errno = saved_errno;
}
