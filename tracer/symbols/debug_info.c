/* libdw's own look-ups by address search whole tables, and miss the units that clang makes, so
 * units and functions are indexed here: each as sorted ranges, on first use. */
#include "tracer/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tracer/symbols/ranges.h"

/* A unit or a function. */
struct scope {
	Dwarf_Die entry;
	range_list functions;
	bool has_functions;
};

struct debug_info {
	range_list units;
	Dwarf_Addr bias;
};

/* The linker leaves the ranges of discarded functions at address 0. */
static int add_ranges(Dwarf_Die *entry, void *argument)
{
	range_list *list = argument;
	struct scope *scope = NULL;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		if (!start || end <= start)
			continue;
		scope = scope ?: allocate(1, sizeof(*scope));
		scope->entry = *entry;
		*vector_push(list) = (struct range){.start = start, .end = end, .what = scope};
	}
	return DWARF_CB_OK;
}

static bool has_linked_file(const char *path, const char *link)
{
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
	int folder_length = (int)(basename(path) - path);
	bool is_found = *link == '/' && access(link, R_OK) == 0;

	for (size_t index = 0; index < COUNT_OF(places) && !is_found; index++) {
		AUTO_FREE char *place = format_text("%s%.*s%s%s", places[index][0], folder_length,
						    path, places[index][1], link);

		is_found = access(place, R_OK) == 0;
	}
	return is_found;
}

/* libdw's usual search ends by loading the client of a server, which takes longer than all the
 * rest. So it is used only if it will find a file. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word checksum, char **found)
{
	bool is_linked = path && link && has_linked_file(path, link);

	return (is_linked ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
		module, data, name, base, path, link, checksum, found);
}

static struct debug_info *open_object(const struct object *object, bool wants_lines,
				      void (*take)(const char *, const Elf64_Sym *, void *),
				      void *argument)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
	int file = fcntl(object->descriptor, F_DUPFD_CLOEXEC, 0);

	if (file < 0)
		return NULL;

	/* With no base, addresses are the file's own. The session is kept, for its texts. */
	Dwfl *session = must_have(dwfl_begin(&callbacks));
	Dwfl_Module *module = dwfl_report_elf(session, object->path, object->path, file, 0, true);

	dwfl_report_end(session, NULL, NULL);
	if (!module)
		return NULL;

	struct debug_info *info = allocate(1, sizeof(*info));

	for (int index = 1, count = dwfl_module_getsymtab(module); index < count; index++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, index, &symbol, &address, NULL, NULL, NULL);

		symbol.st_value = address;
		if (name)
			take(name, &symbol, argument);
	}
	for (Dwarf_Die *unit = NULL;
	     wants_lines && (unit = dwfl_module_nextcu(module, unit, &info->bias));)
		add_ranges(unit, &info->units);
	ranges_sort(&info->units);
	return info;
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

static const char *inlined_symbol(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));

	if (symbol && strncmp(symbol, "_Z", 2) == 0)
		return symbol;
	return dwarf_diename(call) ?: "[inlined]";
}

static void set_call_line(struct source_frame *frame, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	frame->file = NULL;
	frame->line = 0;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		frame->file = dwarf_filesrc(files, number, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
		frame->line = (int)number;
}

static void set_own_line(struct source_frame *frame, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
	int number = 0;

	frame->file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	frame->line = line && dwarf_lineno(line, &number) == 0 ? number : 0;
}

static void describe(struct debug_info *info, uint64_t file_address, const char *symbol,
		     frame_taker *take, void *argument)
{
	uint64_t address = file_address - info->bias;
	struct scope *unit = ranges_find(&info->units, address);
	struct source_frame frame = {.symbol = symbol};

	if (unit && !unit->has_functions) {
		dwarf_getfuncs(&unit->entry, add_ranges, &unit->functions, 0);
		ranges_sort(&unit->functions);
		unit->has_functions = true;
	}

	const struct scope *function = unit ? ranges_find(&unit->functions, address) : NULL;
	Dwarf_Die scope = function ? function->entry : (Dwarf_Die){0};

	while (function && enter_inlined(&scope, address)) {
		set_call_line(&frame, &unit->entry, &scope);
		take(&frame, argument);
		frame.symbol = inlined_symbol(&scope);
		frame.is_inlined = true;
	}
	set_own_line(&frame, unit ? &unit->entry : NULL, address);
	take(&frame, argument);
}

const struct debug_reader debug_reader = {open_object, describe};
