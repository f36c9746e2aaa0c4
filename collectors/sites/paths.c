#include "collectors/sites/paths.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/core/collector.h"
#include "common/futex.h"
#include "common/mapped_file.h"
#include "common/session.h"

#define AWAIT_LIMIT_NS (2 * NS_PER_S)

/* An object of which the namer was told. */
struct object {
	struct object *next;
	const void *headers; /* tells it from every other that is loaded */
	uint32_t number;
	char path[];
};

/* What the loader knows of an address. */
struct frame {
	uint64_t address;
	uint64_t position; /* within the file */
	const void *headers;
	const char *name;
	unsigned long long unloads;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the three below */
static struct object *objects;
static uint32_t last_number;
static unsigned long long known_unloads;

static int find_frame(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct frame *frame = argument;
	uint64_t position = frame->address - info->dlpi_addr;

	(void)size;
	for (int index = 0; index < info->dlpi_phnum; index++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[index];

		if (segment->p_type == PT_LOAD && position - segment->p_vaddr < segment->p_memsz) {
			*frame = (struct frame){frame->address, position, info->dlpi_phdr,
						info->dlpi_name, info->dlpi_subs};
			return 1;
		}
	}
	return 0;
}

static bool announce(const struct mapped_file *file, void *argument)
{
	const struct frame *frame = argument;

	if (frame->address - file->start >= file->end - file->start)
		return false;

	int length = mapped_path_length(file->path);
	struct object *object = calloc(1, sizeof(*object) + (size_t)length + 1);

	if (!object)
		return true;
	*object = (struct object){objects, frame->headers, ++last_number};
	sprintf(object->path, "%.*s", length, file->path);
	objects = object;
	trace_core_post(
		FACT_CODE_OBJECT(.number = object->number, .pid = getpid(),
				 .pid_namespace = own_pid_namespace(),
				 .start = (int64_t)file->start, .end = (int64_t)file->end,
				 .device = (int64_t)file->device, .inode = (int64_t)file->inode,
				 .wall_ns = clock_ns(CLOCK_REALTIME), .path = object->path));
	return true;
}

static const struct object *find_object(const struct frame *frame)
{
	const struct object *object = objects;

	while (object && object->headers != frame->headers)
		object = object->next;
	return object;
}

/* After a dlclose, another library may take an earlier one's place. */
static void forget_if_unloaded(unsigned long long unloads)
{
	while (objects && unloads > known_unloads) {
		struct object *first = objects;

		objects = first->next;
		free(first);
	}
	known_unloads = unloads > known_unloads ? unloads : known_unloads;
}

static const struct object *object_of(struct frame *frame)
{
	forget_if_unloaded(frame->unloads);
	if (frame->headers && !find_object(frame) &&
	    !mapped_files_visit("/proc/self/maps", announce, frame))
		announce(&(struct mapped_file){.end = UINT64_MAX, .path = frame->name}, frame);
	return find_object(frame);
}

/* A forked child is another image, of whose objects the namer knows nothing. */
static void start_anew(void)
{
	objects = NULL;
	pthread_mutex_init(&lock, NULL);
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_anew);
}

/* Returns the end of what it printed. */
static char *add_frame(char *text, const void *address, enum path_use use)
{
	struct frame frame = {.address = (uintptr_t)address};

	dl_iterate_phdr(find_frame, &frame);
	pthread_mutex_lock(&lock);

	const struct object *object = object_of(&frame);

	if (use == PATH_SITE)
		trace_core_record(
			FACT_SITE(.address = (int64_t)frame.address, .line = RECORD_NULL,
				  .object = object ? object->path : NULL,
				  .position = object ? (int64_t)frame.position : RECORD_NULL));
	text += sprintf(text, CODE_FRAME_PRINTED, object ? object->number : 0,
			object ? frame.position : frame.address);
	pthread_mutex_unlock(&lock);
	return text;
}

void path_ask(struct record_code_path path, void *const addresses[], int count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved_errno = errno;
	char frames[CODE_PATH_MAX_FRAMES * CODE_FRAME_MAX_BYTES + 1] = "";
	char *end = frames;
	int cancel_state;

	pthread_once(&once, watch_forks);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (int index = 0; index < count && index < CODE_PATH_MAX_FRAMES; index++)
		end = add_frame(end, addresses[index], (enum path_use)path.use);
	path.frames = frames;
	trace_core_session()->unnamed_paths++;
	trace_core_post(FACT_AT_CODE_PATH(&path));
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

void path_ask_site(const void *address)
{
	path_ask((struct record_code_path){.use = PATH_SITE,
					   .key = (int64_t)(uintptr_t)address,
					   .kernel = RECORD_NULL},
		 (void *const[]){(void *)address}, 1);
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
