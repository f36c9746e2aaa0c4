/* One identity for each communicator, window and file, across its members. */
#pragma once

#include <sqlite3.h>

/* Fills _mpi_comms, _mpi_members and _mpi_handles. */
int comms_identify(sqlite3 *db);
