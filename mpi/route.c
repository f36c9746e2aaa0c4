#include "mpi/route.h"

#include <errno.h>

#include "mpi/meanings.h"

#define UNKNOWN "has neither Open MPI's ABI, nor MPICH's, nor the standard one"

enum verdict {
	UNDECIDED,
	TRACED,
	PASSED,
};

_Atomic function quick_routes[CALL_COUNT][ROUTE_COUNT];

static _Atomic uint8_t verdicts[CALL_COUNT][ROUTE_COUNT];
static _Atomic uint8_t fortran_verdict;
static atomic_bool is_choice_final;

/* The traced library may be a layer that translates its ABI into another's. The calls that it
 * passes on are no new ones, and some are answers to the questions that we ask while attaching. */
static atomic_bool is_beneath[CALL_COPIES];
static FAST_THREAD_LOCAL bool is_attaching;

int route_first_copy(const struct object *library)
{
	return library_is_known(library) ? 0 : 1;
}

static void forget_verdicts(void)
{
	for (int id = 0; id < CALL_COUNT; id++) {
		for (int route = 0; route < ROUTE_COUNT; route++) {
			quick_routes[id][route] = NULL;
			verdicts[id][route] = UNDECIDED;
		}
	}
	fortran_verdict = UNDECIDED;
}

void route_forget_all(void)
{
	forget_verdicts();
	for (int copy = 0; copy < CALL_COPIES; copy++) {
		if (route_target(CALL_Init, ROUTE(copy, true)))
			continue;
		is_beneath[copy] = false;
		if (copy == library_copy())
			library_detach();
	}
}

static bool attach(int copy)
{
	is_attaching = true;

	bool is_attached = library_attach(copy);

	is_attaching = false;
	return is_attached;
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

/* A program may ask one library for its version, and then use another. So the traced one is the
 * latest that it has called, until it initialises one. */
static bool decide_for_library(enum call_id id, int copy, const struct object *library)
{
	if (library_copy() != COPY_NONE && library_copy() != copy) {
		if (call_thread.innermost && !library_is_running())
			is_beneath[copy] = true;
		if (is_beneath[copy])
			return false;
		if (is_choice_final) {
			give_up_once("mpi-second-library", library,
				     "is the second MPI library that this process calls");
			return false;
		}
		library_detach();
		forget_verdicts();
	}
	if (!attach(copy)) {
		give_up_once("mpi-unknown", library, UNKNOWN);
		return false;
	}
	if (id == CALL_Init || id == CALL_Init_thread || id == CALL_Session_init)
		is_choice_final = true;
	return true;
}

/* What is passed on here is still recorded if it then reaches the traced library. */
static bool decide(enum call_id id, int route)
{
	struct object definer = object_at(route_target(id, route));

	if (library_is_known(&definer))
		return decide_for_library(id, route / 2, &definer);

	struct libraries loaded = loaded_libraries();

	if (loaded.known_copy == COPY_NONE && object_defines(&definer, "PMPI_Init"))
		give_up_once("mpi-unknown", &definer, UNKNOWN);
	return loaded.known_copy != COPY_NONE && loaded.count == 1 && attach(loaded.known_copy);
}

bool route_is_traced(enum call_id id, int route)
{
	enum verdict verdict = verdicts[id][route];

	if (verdict == UNDECIDED && !is_attaching) {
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
			attach(copy);
		verdict = copy == COPY_NONE ? PASSED : TRACED;
		fortran_verdict = verdict;
		errno = saved_errno;
	}
	return verdict == TRACED;
}
