/* Recognises the three ABIs. */
#include "mpi/library.h"

#include "mpi/route.h"

enum {
	/* In the standard ABI, the predefined types lie between these. */
	STANDARD_TYPE_NULL = 0x200,
	STANDARD_HANDLES_END = 0x400,
	MPICH_ERROR_CLASS_MASK = 0x7f,
};

struct library mpi;
_Atomic word predefined_types[TYPE_SLOTS];
bool state_is_shared = true;
pthread_mutex_t state_mutex = PTHREAD_MUTEX_INITIALIZER;

static const struct library mpich = {
	.abi = ABI_MPICH,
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
	.any_tag = -1,
	.thread_multiple = 3,
	.proc_null = -1,
	.root = -3,
	.error_truncate = 14,
	.error_in_status = 17,
	.error_pending = 18,
	.graph = 1,
	.cartesian = 2,
	.distributed_graph = 3,
	.status_bytes = 20,
	.status_source = 2,
};

static const struct library standard = {
	.abi = ABI_STANDARD,
	.handle_bytes = sizeof(void *),
	.handle_mask = UINTPTR_MAX,
	.world = 0x101,
	.self = 0x102,
	.comm_null = 0x100,
	.request_null = 0x180,
	.type_null = STANDARD_TYPE_NULL,
	.info_null = 0x130,
	.no_op = 0x3d,
	.byte = 0x247,
	.in_place = 1,
	.status_ignore = 0,
	.any_source = -1,
	.any_tag = -2,
	.thread_multiple = 4096,
	.proc_null = -3,
	.root = -4,
	.error_truncate = 15,
	.error_in_status = 19,
	.error_pending = 18,
	.cartesian = 211,
	.graph = 212,
	.distributed_graph = 213,
	.status_bytes = 32,
	.status_source = 0,
};

/* The program may hold its own copy of a predefined object, and then that is the one in use. */
static word predefined(const struct object *library, const char *name)
{
	struct object executable = object_of_executable();
	void *address = object_address(&executable, name);

	return (word)(address ? address : object_address(library, name));
}

/* Open MPI's handles do not tell whether they are predefined. */
static void mark_usual_types(const struct object *library)
{
	static const char *const names[] = {
		"ompi_mpi_long_long_int", "ompi_mpi_unsigned_long", "ompi_mpi_int64_t",
		"ompi_mpi_long",	  "ompi_mpi_dblcplex",	    "ompi_mpi_real8",
		"ompi_mpi_real",	  "ompi_mpi_integer",	    "ompi_mpi_dblprec",
		"ompi_mpi_char",	  "ompi_mpi_float",	    "ompi_mpi_byte",
		"ompi_mpi_int",		  "ompi_mpi_double",
	};

	for (size_t index = 0; index < sizeof(names) / sizeof(*names); index++) {
		word type = predefined(library, names[index]);

		*type_slot(type) = type << 8;
	}
}

/* An MPICH handle has its kind of object in bits 26-29. Bits 30-31 are 0 if it is null, and 1 if it
 * is predefined. */
static bool is_type(word type)
{
	if (mpi.abi == ABI_MPICH)
		return (type >> 26 & 0xf) == 3 && type >> 30;
	return type > STANDARD_TYPE_NULL && type != mpi.type_null;
}

static bool is_predefined(word type)
{
	if (mpi.abi == ABI_MPICH)
		return type >> 30 == 1;
	return mpi.abi == ABI_STANDARD ? type < STANDARD_HANDLES_END
				       : *type_slot(type) >> 8 == type;
}

OUT_OF_LINE int64_t type_ask_size(word type)
{
	int64_t size = -1;

	if (!is_type(type))
		return size;
	mpi.Type_size_x(type, &size);
	if (size == (uint8_t)size && is_predefined(type))
		atomic_store_explicit(type_slot(type), type << 8 | (word)size,
				      memory_order_relaxed);
	return size;
}

/* These two only read the status, and take no lock of the library's. */

OUT_OF_LINE bool status_is_cancelled(word status)
{
	int is_cancelled = 0;

	if (mpi.abi != ABI_STANDARD)
		return mpi.abi == ABI_MPICH ? int_at(status, 1) & 1 : int_at(status, 3);
	mpi.Test_cancelled(status, &is_cancelled);
	return is_cancelled;
}

OUT_OF_LINE int64_t status_ask_bytes(word status)
{
	int64_t bytes = 0;

	mpi.Get_count_c(status, mpi.byte, &bytes);
	return bytes;
}

static struct library open_mpi(const struct object *library)
{
	mark_usual_types(library);
	return (struct library){
		.abi = ABI_OPEN_MPI,
		.handle_bytes = sizeof(void *),
		.handle_mask = UINTPTR_MAX,
		.world = predefined(library, "ompi_mpi_comm_world"),
		.self = predefined(library, "ompi_mpi_comm_self"),
		.comm_null = predefined(library, "ompi_mpi_comm_null"),
		.request_null = predefined(library, "ompi_request_null"),
		.type_null = predefined(library, "ompi_mpi_datatype_null"),
		.info_null = predefined(library, "ompi_mpi_info_null"),
		.no_op = predefined(library, "ompi_mpi_op_no_op"),
		.in_place = 1,
		.status_ignore = 0,
		.any_source = -1,
		.any_tag = -1,
		.thread_multiple = 3,
		.proc_null = -2,
		.root = -4,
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

/* The marks must be in the very object that has the functions, since a library that translates
 * another ABI has a known MPI among its dependencies. From MPI 5 on, libraries with an ABI of
 * their own have the standard one's mark too. */
#define OPEN_MPI_MARK "ompi_mpi_comm_world"
#define MPICH_MARK "MPIR_Dup_fn"
#define STANDARD_MARK "PMPI_Abi_get_version"

/* It is -1 in a library that has another ABI. */
static int standard_version(const struct object *library, int copy)
{
	function get_version = route_target(CALL_Abi_get_version, ROUTE(copy, true));
	int major = -1;
	int minor = -1;

	if (object_defines(library, STANDARD_MARK))
		get_version((word)&major, &minor);
	return major;
}

bool library_is_known(const struct object *object)
{
	return object_defines(object, "PMPI_Init") &&
	       (object_defines(object, "PMPI_Type_size_x") ||
		object_defines(object, "PMPI_Type_size_c")) &&
	       (object_defines(object, OPEN_MPI_MARK) || object_defines(object, MPICH_MARK) ||
		object_defines(object, STANDARD_MARK));
}

/* It has no functions if its ABI is unknown after all. */
static struct library recognise(int copy)
{
	struct object library = object_at(route_target(CALL_Init, ROUTE(copy, true)));
	struct library found = {0};

	if (standard_version(&library, copy) == 1)
		found = standard;
	else if (object_defines(&library, OPEN_MPI_MARK))
		found = open_mpi(&library);
	else if (object_defines(&library, MPICH_MARK))
		found = mpich;
	else
		return found;
#define FIND_FUNCTION(name) found.name = route_target(CALL_##name, ROUTE(copy, true));
	LIBRARY_FUNCTIONS(FIND_FUNCTION)
	if (!found.Type_size_x)
		found.Type_size_x = found.Type_size_c;
	found.is_mpich = found.abi == ABI_MPICH || object_defines(&library, "MPIR_Err_create_code");
	found.error_class_mask = found.is_mpich ? MPICH_ERROR_CLASS_MASK : -1;
	found.keeps_polls = trace_core_has_option(OPTION_MPI_KEEP_POLLS);
	found.wants_sites = trace_core_has_option(OPTION_MPI_CALL_SITES);
	return found;
}

/* Neither the loader nor MPI is called under this lock: both may be on their way here. */
static pthread_mutex_t attaching = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int attached_copy = COPY_NONE;

int library_copy(void)
{
	return attached_copy;
}

static void check_not_started(void)
{
	int is_started = 0;

	mpi.Initialized((word)&is_started);
	if (is_started)
		trace_core_give_up(
			SOURCE_MPI, "mpi-init-unseen",
			"MPI was initialised by a call that bypassed the loader, so calls "
			"are recorded without their messages and communicators");
}

bool library_attach(int copy)
{
	if (attached_copy != COPY_NONE)
		return attached_copy == copy;

	struct library found = recognise(copy);

	pthread_mutex_lock(&attaching);

	bool is_first = attached_copy == COPY_NONE && found.Init;

	if (is_first) {
		mpi = found;
		attached_copy = copy;
	}
	pthread_mutex_unlock(&attaching);
	if (is_first)
		check_not_started();
	return attached_copy == copy;
}

void library_detach(void)
{
	pthread_mutex_lock(&attaching);
	attached_copy = COPY_NONE;
	for (int slot = 0; slot < TYPE_SLOTS; slot++)
		predefined_types[slot] = 0;
	pthread_mutex_unlock(&attaching);
}
