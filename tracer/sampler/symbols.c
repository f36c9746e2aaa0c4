/* libdw's own look-ups by address search whole tables, and miss the units that clang makes, so
 * symbols, units and functions are indexed here: each as sorted ranges, on first use. */
#include "tracer/sampler/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "base/memory.h"
#include "common/choice.h"

struct range {
	uint64_t start;
	uint64_t end;
	int merit; /* decides between names for one address */
	const char *symbol;
	Dwarf_Die entry;
	struct range_list *functions; /* of a unit, shared by its ranges */
};

struct range_list {
	VECTOR(struct range) ranges;
	bool is_filled;
};

struct symbols {
	struct range_list names;
	struct range_list units;
	Dwarf_Addr bias; /* of the debug information */
};

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return a->start == b->start ? a->merit - b->merit
				    : (a->start > b->start) - (a->start < b->start);
}

static void finish_list(struct range_list *list)
{
	if (list->ranges.count)
		qsort(list->ranges.items, list->ranges.count, sizeof(struct range), compare_ranges);
	list->is_filled = true;
}

static struct range *range_at(const struct range_list *list, uint64_t address)
{
	size_t low = 0;

	for (size_t high = list->ranges.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (list->ranges.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < list->ranges.items[low - 1].end ? &list->ranges.items[low - 1]
								: NULL;
}

/* The linker leaves the ranges of discarded functions at address 0. */
static void add_ranges(struct range_list *list, Dwarf_Die *entry, struct range_list *functions)
{
	struct range range = {.entry = *entry, .functions = functions};
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;)
		if (range.start && range.end > range.start)
			*vector_push(&list->ranges) = range;
}

/* Of aliases, the one that a program would call: exported, without leading underscores, short. */
static int merit_of(const char *name, const GElf_Sym *symbol)
{
	return (GELF_ST_BIND(symbol->st_info) != STB_LOCAL) * 10000 -
	       (int)strspn(name, "_") * 1000 - (int)strcspn(name, "@");
}

static void index_names(struct symbols *symbols, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);

	for (int index = 1; index < count; index++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, index, &symbol, &address, NULL, NULL, NULL);

		if (name && *name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    symbol.st_shndx != SHN_UNDEF)
			*vector_push(&symbols->names.ranges) =
				(struct range){.start = address,
					       .end = address + symbol.st_size,
					       .merit = merit_of(name, &symbol),
					       .symbol = name};
	}
	finish_list(&symbols->names);
}

static void index_units(struct symbols *symbols, Dwfl_Module *module)
{
	for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &symbols->bias));)
		add_ranges(&symbols->units, unit, allocate(1, sizeof(struct range_list)));
	finish_list(&symbols->units);
}

static struct symbols *symbols_of(struct object *object)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};

	if (object->symbols)
		return object->symbols;
	object->symbols = allocate(1, sizeof(*object->symbols));

	/* With no base, addresses are the file's own. The session is kept, for its texts. */
	Dwfl *session = must_have(dwfl_begin(&callbacks));
	Dwfl_Module *module =
		dwfl_report_elf(session, object->path, object->path, object->descriptor, 0, true);

	dwfl_report_end(session, NULL, NULL);
	if (module) {
		index_names(object->symbols, module);
		index_units(object->symbols, module);
	}
	return object->symbols;
}

/* Without a version, and without the suffixes of the compiler's clones of a function. */
static char *readable(const char *symbol)
{
	static const char *const suffixes[] = {"@",	 ".cold",      ".constprop.", ".isra.",
					       ".llvm.", ".lto_priv.", ".part."};
	char *name = copy_text(symbol);

	for (size_t index = 0; index < COUNT_OF(suffixes); index++) {
		char *suffix = strstr(name, suffixes[index]);

		if (suffix)
			*suffix = '\0';
	}

	char *plain = demangle(name);

	if (!plain)
		return name;
	free(name);
	return plain;
}

static char *function_name(struct place place)
{
	const struct object *object = place.object;
	const struct range *name = range_at(&symbols_of(place.object)->names, place.address);

	if (name)
		return readable(name->symbol);
	return format_text("%s+0x%" PRIx64, base_name(object->path),
			   object_function_start(object, place.address) ?: place.address);
}

static int add_function(Dwarf_Die *function, void *list)
{
	add_ranges(list, function, NULL);
	return DWARF_CB_OK;
}

/* Moves `scope` to the next inlined call within it that holds the address. */
static bool enter_inlined(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for (int status = dwarf_child(scope, &child); status == 0;) {
		int tag = dwarf_tag(&child);

		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&child, address) <= 0) {
			status = dwarf_siblingof(&child, &child);
			continue;
		}
		*scope = child;
		if (tag == DW_TAG_inlined_subroutine)
			return true;
		status = dwarf_child(scope, &child);
	}
	return false;
}

static char *inlined_name(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));

	if (symbol && strncmp(symbol, "_Z", 2) == 0)
		return readable(symbol);
	return copy_text(dwarf_diename(call) ?: "[inlined]");
}

static void set_call_line(struct record_frame *frame, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	frame->file = NULL;
	frame->line = RECORD_NULL;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		frame->file = dwarf_filesrc(files, number, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0 && number)
		frame->line = (int64_t)number;
}

static void set_own_line(struct record_frame *frame, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
	int number = 0;

	frame->file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	frame->line = line && dwarf_lineno(line, &number) == 0 && number ? number : RECORD_NULL;
}

void symbols_describe(struct place place, void (*take)(struct record_frame frame))
{
	struct record_frame frame = {
		.function = "[unknown]", .line = RECORD_NULL, .object = place.object->path};

	if (!place.object->bytes) {
		take(frame);
		return;
	}

	AUTO_FREE char *name = function_name(place);
	uint64_t address = place.address - place.object->symbols->bias;
	struct range *unit = range_at(&place.object->symbols->units, address);

	if (unit && !unit->functions->is_filled) {
		dwarf_getfuncs(&unit->entry, add_function, unit->functions, 0);
		finish_list(unit->functions);
	}

	const struct range *function = unit ? range_at(unit->functions, address) : NULL;
	Dwarf_Die scope = function ? function->entry : (Dwarf_Die){0};

	frame.function = name;
	while (function && enter_inlined(&scope, address)) {
		set_call_line(&frame, &unit->entry, &scope);
		take(frame);
		free(name);
		frame.function = name = inlined_name(&scope);
		frame.is_inlined = true;
	}
	set_own_line(&frame, unit ? &unit->entry : NULL, address);
	take(frame);
}
