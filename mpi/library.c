/* Recognises the two ABIs: Open MPI's, and MPICH's, which Intel MPI, MVAPICH and Cray share. */
#include "mpi/library.h"

#include <dlfcn.h>

#include "collectors/core/collector.h"
#include "mpi/objects.h"

struct library mpi;
_Atomic word predefined_types[TYPE_SLOTS];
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

/* Open MPI's handles do not tell whether they are predefined. */
static void mark_usual_types(void *scope)
{
	static const char *const names[] = {
		"ompi_mpi_long_long_int", "ompi_mpi_unsigned_long", "ompi_mpi_int64_t",
		"ompi_mpi_long",	  "ompi_mpi_dblcplex",	    "ompi_mpi_real8",
		"ompi_mpi_real",	  "ompi_mpi_integer",	    "ompi_mpi_dblprec",
		"ompi_mpi_char",	  "ompi_mpi_float",	    "ompi_mpi_byte",
		"ompi_mpi_int",		  "ompi_mpi_double",
	};

	for (size_t index = 0; index < sizeof(names) / sizeof(*names); index++) {
		word type = predefined(scope, names[index]);

		*type_slot(type) = type << 8;
	}
}

OUT_OF_LINE int64_t type_ask_size(word type)
{
	_Atomic word *slot = type_slot(type);
	int64_t size = -1;

	/* An MPICH handle has its kind of object in bits 26-29. Bits 30-31 are 0 if it is null,
	 * and 1 if it is predefined. */
	if (mpi.is_mpich ? (type >> 26 & 0xf) != 3 || !(type >> 30)
			 : !type || type == mpi.type_null)
		return size;
	mpi.Type_size_x(type, &size);
	if (size == (uint8_t)size && (mpi.is_mpich ? type >> 30 == 1 : *slot >> 8 == type))
		atomic_store_explicit(slot, type << 8 | (word)size, memory_order_relaxed);
	return size;
}

static struct library open_mpi(void *scope)
{
	mark_usual_types(scope);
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
		trace_core_give_up(SOURCE_MPI, "mpi-unknown",
				   "%s has neither Open MPI's ABI nor MPICH's, so its calls ran "
				   "untraced",
				   object_path(init));
	return mpi.is_traced && (void *)mpi.Init == init;
}
