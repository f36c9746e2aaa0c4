/* Where a call goes next, and whether the program made it.
 *
 * Fortran bindings call MPI_X or PMPI_X, and other tools call PMPI_X from their MPI_X. So both
 * names are wrapped, and each leads to the next definition of its own name. */
#pragma once

#include "mpi/types.h"

struct route {
	function next;
	bool is_global;	  /* the same for every caller */
	bool is_traced;	  /* it leads to the library in `mpi` */
	bool is_callback; /* if made within another MPI call, it is the program's all the same */
};

/* `name` is a constant. Quick after the first time for each name and caller. Keeps errno. */
struct route route_find(const char *name, const void *caller);
