#include "tracer/sampler/python_binary.h"

#include <string.h>

#include "base/files.h"
#include "base/map.h"
#include "base/memory.h"
#include "common/choice.h"
#include "common/python.h"
#include "tracer/symbols/symbols.h"

enum {
	/* More than any function has for its tail calls. */
	LEAST_JUMPS_TO_COLD_PART = 20,
	CONDITIONAL_JUMP_BYTES = 6,
	PROBE_BYTES = 32,
};

struct python_binary {
	bool has_python;
	bool has_nothing_else; /* unlike a program that links the interpreter statically */
	struct map functions;  /* by their starts: an enum python_function */
};

struct search {
	const char *name;
	Elf64_Sym found;
};

static void match_name(const char *name, const Elf64_Sym *symbol, void *argument)
{
	struct search *search = argument;

	if (symbol->st_shndx != SHN_UNDEF && strcmp(name, search->name) == 0)
		search->found = *symbol;
}

static Elf64_Sym exported(const struct object *object, const char *name)
{
	struct search search = {.name = name};

	symbols_visit(object, SHT_DYNSYM, match_name, &search);
	return search.found;
}

uint64_t python_symbol(const struct object *object, const char *name)
{
	return exported(object, name).st_value;
}

static void add_function(const struct object *object, uint64_t address, enum python_function kind)
{
	uint64_t start = object_function_start(object, address);

	*map_at(&object->python->functions, &start, sizeof(start)) = kind;
}

/* Where the jump at an address leads, if it has 4 bytes for its distance; else 0. */
static uint64_t jump_target(const struct object *object, uint64_t address, bool is_conditional)
{
	size_t bytes = is_conditional ? CONDITIONAL_JUMP_BYTES : CONDITIONAL_JUMP_BYTES - 1;
	const uint8_t *code = object_bytes(object, address, bytes);
	int32_t distance;

	if (!code || !(is_conditional ? code[0] == 0x0f && code[1] >> 4 == 8 : code[0] == 0xe9))
		return 0;
	memcpy(&distance, code + bytes - sizeof(distance), sizeof(distance));
	address += bytes + (uint64_t)distance;
	return object_bytes(object, address, 1) ? address : 0;
}

/* The compiler moves a function's rare branches into one of their own, which exports no name. */
static void add_cold_part(const struct object *object, Elf64_Sym evaluator)
{
	struct map jumps = {0};

	for (size_t at = 0; at < evaluator.st_size; at++) {
		uint64_t target = jump_target(object, evaluator.st_value + at, true);
		uint64_t start = target ? object_function_start(object, target) : 0;

		if (start && ++*map_at(&jumps, &start, sizeof(start)) == LEAST_JUMPS_TO_COLD_PART)
			add_function(object, start, PYTHON_EVALUATES);
	}
	map_clear(&jumps);
}

/* A probe is a rare branch, which jumps back to just after the jump that led to it. */
static void add_probed_function(const struct object *object, uint64_t probe)
{
	add_function(object, probe, PYTHON_COLLECTS_GARBAGE);
	for (uint64_t at = probe; at < probe + PROBE_BYTES; at++) {
		uint64_t back = jump_target(object, at, false);
		uint64_t forth =
			back ? jump_target(object, back - CONDITIONAL_JUMP_BYTES, true) : 0;

		if (forth && probe - forth < PROBE_BYTES)
			add_function(object, back, PYTHON_COLLECTS_GARBAGE);
	}
}

/* Which of these exist depends on the version, and on what was inlined. */
static void add_collector_by_name(const char *name, const Elf64_Sym *symbol, void *object)
{
	static const char *const collectors[] = {"collect", "gc_collect_main", "_PyGC_Collect"};
	size_t length = strcspn(name, ".");

	for (size_t index = 0; index < COUNT_OF(collectors); index++)
		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    has_prefix(name, collectors[index]) && length == strlen(collectors[index]))
			add_function(object, symbol->st_value, PYTHON_COLLECTS_GARBAGE);
}

/* Distributions strip those names, but build in SystemTap's probes. The note of one has three
 * addresses, of which the first is its own, and then its provider and name. */
static void add_collector_by_probe(const struct object *object)
{
	static const char probe[] = "python\0gc__start";
	const size_t before = sizeof("stapsdt") + 3 * sizeof(uint64_t);
	const Elf64_Shdr *section;

	for (int index = 0; (section = object_section(object, index)); index++) {
		const char *notes = object_part(object, section->sh_offset, section->sh_size);
		const char *name = section->sh_type == SHT_NOTE && notes
					   ? memmem(notes, section->sh_size, probe, sizeof(probe))
					   : NULL;
		uint64_t address;

		if (!name || (size_t)(name - notes) < before ||
		    strcmp(name - before, "stapsdt") != 0)
			continue;
		memcpy(&address, name - 3 * sizeof(address), sizeof(address));
		add_probed_function(object, address);
	}
}

static bool is_executable(const struct object *object)
{
	for (int index = 0; index < object->segment_count; index++)
		if (object->segments[index].p_type == PT_INTERP)
			return true;
	return false;
}

static void examine(struct object *object)
{
	struct python_binary *binary = object->python = allocate(1, sizeof(*binary));
	const char *name = base_name(object->path);

	binary->has_nothing_else = has_prefix(name, "python") || has_prefix(name, "libpython");
	if (!object_is_intact(object) || (!binary->has_nothing_else && !is_executable(object)))
		return;

	Elf64_Sym evaluator = exported(object, PYTHON_EVALUATOR);

	binary->has_python = evaluator.st_value;
	if (!binary->has_python)
		return;
	add_function(object, evaluator.st_value, PYTHON_EVALUATES);
	add_cold_part(object, evaluator);
	if (binary->has_nothing_else)
		symbols_visit(object, SHT_SYMTAB, add_collector_by_name, object);
	add_collector_by_probe(object);
}

bool python_is_in(struct object *object)
{
	if (!object->python)
		examine(object);
	return object->python->has_python;
}

enum python_function python_function_at(struct place place)
{
	if (!python_is_in(place.object))
		return NOT_THE_INTERPRETERS;

	const struct python_binary *binary = place.object->python;
	uint64_t start = object_function_start(place.object, place.address);
	const int64_t *kind = map_find(&binary->functions, &start, sizeof(start));

	if (kind)
		return (enum python_function) * kind;
	return binary->has_nothing_else ? PYTHON_PLUMBING : NOT_THE_INTERPRETERS;
}
