/* Where a call goes next, and whether it is traced on that way.
 *
 * Fortran bindings call MPI_X or PMPI_X, and other tools call PMPI_X from their MPI_X. So both
 * names are wrapped, in the library and in each tool that defines them. The outermost wrapper
 * records the call, which leaves a tool's own calls nested in the program's. */
#pragma once

#include "collectors/core/intercept.h"
#include "mpi/types.h"
#include "mpi_calls.h"

/* A route is a copy of the wrappers and one of a call's two names. Copy 0 is the quickest, and is
 * kept for the MPI library itself. */
#define ROUTE(copy, is_pmpi) (2 * (copy) + (is_pmpi))

enum {
	ROUTE_COUNT = ROUTE(CALL_COPIES, 0),
};

/* Generated. By copy, by call, and by whether it has the PMPI_ name. */
extern _Atomic function call_targets[CALL_COPIES][CALL_COUNT][2];

/* The targets on routes that are known to be traced, unless --mpi-call-sites slows each call. */
extern _Atomic function quick_routes[CALL_COUNT][ROUTE_COUNT];

static inline function route_target(enum call_id id, int route)
{
	return call_targets[route / 2][id][route % 2];
}

/* Quick after the first time. Keeps errno. */
bool route_is_traced(enum call_id id, int route);
bool fortran_is_traced(void);

/* For the interception: see intercept.h. */
int route_first_copy(const struct object *library);
void route_forget_all(void);
