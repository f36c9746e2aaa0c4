#include "mpi/route.h"

#include <errno.h>

#include "mpi/library.h"

#define UNKNOWN "has neither Open MPI's ABI, nor MPICH's, nor the standard one"

enum verdict {
	UNDECIDED,
	TRACED,
	PASSED,
};

_Atomic function quick_routes[CALL_COUNT][ROUTE_COUNT];

static _Atomic uint8_t verdicts[CALL_COUNT][ROUTE_COUNT];
static _Atomic uint8_t fortran_verdict;

int route_first_copy(const struct object *library)
{
	return library_is_known(library) ? 0 : 1;
}

void route_forget_all(void)
{
	for (int id = 0; id < CALL_COUNT; id++) {
		for (int route = 0; route < ROUTE_COUNT; route++) {
			quick_routes[id][route] = NULL;
			verdicts[id][route] = UNDECIDED;
		}
	}
	fortran_verdict = UNDECIDED;
	library_detach_if_unloaded();
}

/* Unlike a tool, a stub or a layer that translates another ABI has handles of its own. */
static bool has_own_handles(const struct object *object)
{
	return object_defines(object, "PMPI_Comm_rank") ||
	       (object_defines(object, "MPI_Comm_rank") &&
		!object_imports(object, "PMPI_Comm_rank"));
}

/* The objects with handles of their own. */
struct libraries {
	int count;
	int known_copy; /* of the first whose ABI we know, or COPY_NONE */
};

static struct libraries loaded_libraries(void)
{
	struct libraries found = {0, COPY_NONE};

	for (int copy = 0; copy < CALL_COPIES; copy++) {
		struct object object = object_at(route_target(CALL_Comm_rank, ROUTE(copy, false)));

		found.count += has_own_handles(&object);
		if (found.known_copy == COPY_NONE && library_is_known(&object))
			found.known_copy = copy;
	}
	return found;
}

static void give_up_once(const char *code, const struct object *library, const char *reason)
{
	static atomic_flag is_told;

	if (!atomic_flag_test_and_set(&is_told))
		trace_core_give_up(SOURCE_MPI, code, "%s %s, so its calls ran untraced",
				   library->path, reason);
}

/* What is passed on here is still recorded if it then reaches the traced library. */
static bool decide(enum call_id id, int route)
{
	struct object definer = object_at(route_target(id, route));
	struct libraries loaded = loaded_libraries();

	if (library_is_known(&definer)) {
		bool is_traced = library_attach(route / 2);

		if (!is_traced)
			give_up_once(mpi.Init ? "mpi-second-library" : "mpi-unknown", &definer,
				     mpi.Init ? "is the second MPI library that this process calls"
					      : UNKNOWN);
		return is_traced;
	}
	if (loaded.known_copy == COPY_NONE && object_defines(&definer, "PMPI_Init"))
		give_up_once("mpi-unknown", &definer, UNKNOWN);
	return loaded.known_copy != COPY_NONE && loaded.count == 1 &&
	       library_attach(loaded.known_copy);
}

bool route_is_traced(enum call_id id, int route)
{
	enum verdict verdict = verdicts[id][route];

	if (verdict == UNDECIDED) {
		int saved_errno = errno;
		bool is_traced = trace_core_wants(SOURCE_MPI) && decide(id, route);

		verdict = is_traced ? TRACED : PASSED;
		verdicts[id][route] = verdict;
		/* Pairs with the acquire in call_enter_quickly(): `mpi` is complete. */
		if (is_traced && !mpi.wants_sites)
			atomic_store_explicit(&quick_routes[id][route], route_target(id, route),
					      memory_order_release);
		errno = saved_errno;
	}
	return verdict == TRACED;
}

/* No argument of these calls is read, so any ABI will do. */
bool fortran_is_traced(void)
{
	enum verdict verdict = fortran_verdict;

	if (verdict == UNDECIDED) {
		int saved_errno = errno;
		int copy = trace_core_wants(SOURCE_MPI) ? loaded_libraries().known_copy : COPY_NONE;

		if (copy != COPY_NONE)
			library_attach(copy);
		verdict = copy == COPY_NONE ? PASSED : TRACED;
		fortran_verdict = verdict;
		errno = saved_errno;
	}
	return verdict == TRACED;
}
