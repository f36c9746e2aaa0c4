/* Runs pytorch_ranges.py in a program at the moment when it imports PyTorch's own extension. So
 * PYTHONPATH and sitecustomize stay the user's, and `python -I` makes no difference. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "collectors/core/intercept.h"
#include "collectors/pytorch/pytorch.h"

enum {
	PY_FILE_INPUT = 257,
};

static void *(*targets[1])(void);

void trace_pytorch_give_up(const char *reason)
{
	trace_core_give_up(SOURCE_PYTORCH, "no-pytorch-ranges",
			   "some or all of PyTorch's ranges are missing: %s", reason);
}

static bool run_script(const char *path)
{
	void *(*add_module)(const char *name) = object_find("PyImport_AddModule");
	void *(*dict_of)(void *module) = object_find("PyModule_GetDict");
	void *(*run_file)(FILE * file, const char *name, int start, void *globals, void *locals,
			  int closes, void *flags) = object_find("PyRun_FileExFlags");
	void (*release)(void *object) = object_find("Py_DecRef");
	void (*clear_error)(void) = object_find("PyErr_Clear");

	if (!add_module || !dict_of || !run_file || !release || !clear_error)
		return false;

	void *module = add_module("_trace_pytorch");
	FILE *file = module ? fopen(path, "re") : NULL;
	void *result = file ? run_file(file, path, PY_FILE_INPUT, dict_of(module), dict_of(module),
				       1, NULL)
			    : NULL;

	release(result);
	clear_error();
	return result;
}

/* The caller is Python's import, which holds the interpreter's lock. */
static void *wrap_init_module(void)
{
	static atomic_flag has_run = ATOMIC_FLAG_INIT;
	int saved_errno = errno;
	const char *own = object_at(&has_run).path;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s/pytorch_ranges.py", (int)(strrchr(own, '/') - own), own);
	if (trace_core_wants(SOURCE_PYTORCH) && !atomic_flag_test_and_set(&has_run) &&
	    !run_script(path))
		trace_pytorch_give_up("Python could not run lib/trace/pytorch_ranges.py");
	errno = saved_errno;
	return targets[0]();
}

/* Other libraries have a function of so plain a name too. */
static int first_copy(const struct object *library)
{
	return strstr(library->path, "/libtorch_python") ? 0 : COPY_NONE;
}

static const char *const names[] = {"initModule"};
static void *const wrappers[][1] = {{wrap_init_module}};
static const struct interception import = {
	INTERCEPTION_OF(SOURCE_PYTORCH, names, wrappers, targets), .first_copy = first_copy};

INTERCEPT(&import);
