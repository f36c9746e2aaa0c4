/* The numbers in the int fields of mpi/records.def. Logs hold them, so they never change. */
#pragma once

/* A `peer` or `root` that is no rank. */
enum {
	PEER_ANY = -1,
	PEER_NONE = -2,
	PEER_ROOT = -3, /* the caller itself, on an inter-communicator */
};

enum {
	TAG_ANY = -1,
	TAG_BITS = 32,
	/* Above these bits, a sequence number says how often counters had been let go before. */
	SEQUENCE_BITS = 40,
	/* The `comm` of MPI_COMM_WORLD. */
	COMM_WORLD = 0,
};

enum receive_mode {
	RECEIVE_BLOCKING,
	RECEIVE_IMMEDIATE,
	RECEIVE_PROBE,
};
