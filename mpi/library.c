/* Recognises the two ABIs: Open MPI's, and MPICH's, which Intel MPI, MVAPICH and Cray share. */
#include "mpi/library.h"

#include <dlfcn.h>

#include "collectors/core/collector.h"
#include "mpi/objects.h"

struct library mpi;
bool state_is_shared = true;
pthread_mutex_t state_mutex = PTHREAD_MUTEX_INITIALIZER;

static const struct library mpich = {
	.is_mpich = true,
	.handle_bytes = 4,
	.handle_mask = UINT32_MAX,
	.world = 0x44000000,
	.self = 0x44000001,
	.comm_null = 0x04000000,
	.request_null = 0x2c000000,
	.type_null = 0x0c000000,
	.info_null = 0x1c000000,
	.no_op = 0x5800000e,
	.in_place = UINTPTR_MAX,
	.status_ignore = 1,
	.any_source = -2,
	.proc_null = -1,
	.root = -3,
	.error_class_mask = 0x7f,
	.error_truncate = 14,
	.error_in_status = 17,
	.error_pending = 18,
	.graph = 1,
	.cartesian = 2,
	.distributed_graph = 3,
	.status_bytes = 20,
	.status_source = 2,
};

/* The program may hold its own copy of a predefined object, and then that is the one in use. */
static word predefined(void *scope, const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	return (word)(address ? address : object_symbol(scope, name));
}

static struct library open_mpi(void *scope)
{
	return (struct library){
		.handle_bytes = sizeof(void *),
		.handle_mask = UINTPTR_MAX,
		.world = predefined(scope, "ompi_mpi_comm_world"),
		.self = predefined(scope, "ompi_mpi_comm_self"),
		.comm_null = predefined(scope, "ompi_mpi_comm_null"),
		.request_null = predefined(scope, "ompi_request_null"),
		.type_null = predefined(scope, "ompi_mpi_datatype_null"),
		.info_null = predefined(scope, "ompi_mpi_info_null"),
		.no_op = predefined(scope, "ompi_mpi_op_no_op"),
		.in_place = 1,
		.status_ignore = 0,
		.any_source = -1,
		.proc_null = -2,
		.root = -4,
		.error_class_mask = -1,
		.error_truncate = 15,
		.error_in_status = 18,
		.error_pending = 19,
		.cartesian = 1,
		.graph = 2,
		.distributed_graph = 3,
		.status_bytes = 24,
		.status_source = 0,
	};
}

/* A library that translates another ABI has a known MPI among its dependencies, so the mark must
 * be in the very object that has the functions. */
static bool has_mark(void *scope, const void *init, const char *mark)
{
	return object_is_same(init, object_symbol(scope, mark));
}

static struct library recognise(void *scope, const void *init)
{
	struct library found = {0};

	if (has_mark(scope, init, "ompi_mpi_comm_world"))
		found = open_mpi(scope);
	else if (has_mark(scope, init, "MPIR_Dup_fn"))
		found = mpich;
#define FIND_FUNCTION(name) found.name = (function)object_symbol(scope, "PMPI_" #name);
	LIBRARY_FUNCTIONS(FIND_FUNCTION)
	found.is_traced = found.world && found.Type_size_x;
	found.keeps_polls = trace_core_has_option(OPTION_MPI_KEEP_POLLS);
	found.wants_sites = trace_core_has_option(OPTION_MPI_CALL_SITES);
	return found;
}

bool library_attach(void *scope)
{
	/* The loader is not asked under this lock: a thread in dlopen may be on its way here. */
	static pthread_mutex_t attaching = PTHREAD_MUTEX_INITIALIZER;
	void *init = object_symbol(scope, "PMPI_Init");

	if (!init || !trace_core_wants(SOURCE_MPI))
		return false;
	pthread_mutex_lock(&attaching);

	bool is_first = !mpi.Init;

	pthread_mutex_unlock(&attaching);
	if (is_first) {
		struct library found = recognise(scope, init);

		pthread_mutex_lock(&attaching);
		is_first = !mpi.Init;
		if (is_first)
			mpi = found;
		pthread_mutex_unlock(&attaching);
	}
	if (is_first && !mpi.is_traced)
		trace_core_explain(SOURCE_MPI, "mpi-unknown",
				   "%s has neither Open MPI's ABI nor MPICH's, so its calls ran "
				   "untraced",
				   object_path(init));
	return mpi.is_traced && (void *)mpi.Init == init;
}
