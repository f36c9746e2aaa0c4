/* The executables and libraries that code was seen in. Each is opened when it is first met, before
 * anyone can replace it, and kept. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "common/frame_rule.h"
#include "tracer/symbols/mapped.h"

/* An entry of .eh_frame_hdr's sorted table. Both are relative to that section. */
struct unwind_entry {
	int32_t code;
	int32_t description;
};

/* Constant, but for the last two. */
struct object {
	char *path;
	bool is_file;
	int descriptor;
	struct timespec modified;
	const char *bytes; /* NULL if it cannot be read */
	size_t size;
	const Elf64_Phdr *segments;
	int segment_count;
	uint64_t unwind_header; /* these two are addresses within the file */
	uint64_t unwind_table;
	const struct unwind_entry *unwind_entries;
	size_t unwind_count;

	struct symbols *symbols;      /* the naming thread's */
	struct python_binary *python; /* the sampler's main thread's */
};

/* An address as the object's own tables have it. */
struct place {
	struct object *object;
	uint64_t address;
};

/* Once, before the others. */
void objects_start(void);

/* For one thread. Never NULL. */
struct object *object_of(const struct sighted_file *sighted);

/* Whether it can be read, and nobody has written over it. */
bool object_is_intact(const struct object *object);

/* Whether it is one of the collectors. */
bool object_is_tracers(const struct object *object);

/* The address of the code at an offset in the file. */
uint64_t object_address(const struct object *object, uint64_t offset);

/* The file's bytes for `size` bytes at an address, or NULL. */
const void *object_bytes(const struct object *object, uint64_t address, size_t size);

/* The same at an offset in the file. */
const void *object_part(const struct object *object, uint64_t offset, uint64_t size);

/* NULL past the last. */
const Elf64_Shdr *object_section(const struct object *object, int index);

/* How a frame at an address leads to its caller's. */
struct frame_rule object_frame_rule(const struct object *object, uint64_t address);

/* Where the function around an address starts, by the unwind table. 0 if there is none. */
uint64_t object_function_start(const struct object *object, uint64_t address);
