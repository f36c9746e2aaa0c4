/* The collector links to no MPI and includes no mpi.h. It passes every argument as a machine
 * word, and decodes the few that it needs by the ABI in library.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These have variables named `word`, which must not shadow the type. */
#include "common/hash.h"
#include "common/record.h"

/* For rare work, which the wrappers of hot calls must not inline. */
#define OUT_OF_LINE __attribute__((noinline))

/* An argument. Where it holds an int, its upper half is garbage. */
typedef uintptr_t word;

/* Any MPI function. None takes a floating-point argument. */
typedef word (*function)(word, ...);

_Static_assert(sizeof(word) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "arguments are read as 64-bit little-endian words");

static inline void *word_pointer(word argument)
{
	return (void *)argument; /* NOLINT(performance-no-int-to-ptr) */
}

static inline int int_at(word array, int index)
{
	return ((const int *)word_pointer(array))[index];
}
