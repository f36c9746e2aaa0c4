/* Which loaded object holds a piece of code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct code {
	const void *identity; /* tells the object from every other that is loaded */
	uintptr_t base;
	const char *name;	      /* empty for the executable */
	const uint8_t *unwind_header; /* its .eh_frame_hdr, or NULL */
};

/* False if there is none. From glibc 2.35 on this takes no lock. */
bool code_at(uintptr_t address, struct code *code);
