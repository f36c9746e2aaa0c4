/* What we use of OpenACC's profiling interface, version 2.6. The standard fixes these numbers and
 * layouts, and not every compiler has acc_prof.h. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Each has its end as the next number. */
enum acc_event {
	ACC_DEVICE_INIT = 1,
	ACC_DEVICE_SHUTDOWN = 3,
	ACC_ENTER_DATA = 10,
	ACC_EXIT_DATA = 12,
	ACC_UPDATE = 14,
	ACC_COMPUTE = 16,
	ACC_LAUNCH = 18,
	ACC_UPLOAD = 20,
	ACC_DOWNLOAD = 22,
	ACC_WAIT = 24,
};

enum acc_construct {
	ACC_CONSTRUCT_KERNELS = 1,
	ACC_CONSTRUCT_DATA = 3,
	ACC_CONSTRUCT_HOST_DATA = 6,
	ACC_CONSTRUCT_SERIAL = 16,
};

enum {
	ACC_DEVICE_HOST = 2,
	ACC_REGISTER = 0,
};

struct acc_prof_info {
	enum acc_event event;
	int valid_bytes;
	int version;
	int device_type;
	int device_number;
	int thread_id;
	ssize_t async; /* negative without a queue's number */
	ssize_t async_queue;
	const char *file;
	const char *function;
	int line;
};

struct acc_event_info {
	enum acc_event event;
	int valid_bytes;
	enum acc_construct construct;
	int is_implicit;
	void *tool_info;
	union {
		struct {
			const char *variable;
			size_t bytes;
		} data;
		struct {
			const char *kernel;
			size_t gangs;
			size_t workers;
			size_t vector_length;
		} launch;
	};
};

typedef void acc_callback(struct acc_prof_info *info, struct acc_event_info *details, void *api);
typedef void acc_registrar(enum acc_event event, acc_callback *callback, int mode);
