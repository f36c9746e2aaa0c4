/* Most stacks need only the simple rules of common/frame_rule.h, which are kept by address. The
 * rest go to libunwind's remote interface, with the copy of the stack and the files as the
 * process's memory. That takes ten times as long. */
#include "tracer/sampler/unwind.h"

#include <libunwind.h>
#include <signal.h>
#include <string.h>

#include "common/hash.h"

/* Exported by every release, and used by perf, but in no public header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
					      unw_proc_info_t *, int, void *);

/* libunwind blocks all signals around each step, and those two system calls cost more than the
 * step. The sampler starts with all signals blocked, so this definition takes libc's place. */
__attribute__((visibility("default"))) int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	(void)how, (void)set;
	return old ? sigfillset(old) : 0;
}

enum {
	KNOWN_ADDRESSES = 2048,
};

struct unwinder {
	unw_addr_space_t library; /* NULL until it is needed */
	struct known_code {
		uint64_t address;
		struct place place;
		struct frame_rule rule;
	} known[KNOWN_ADDRESSES];
};

struct walk {
	const struct space *space;
	struct thread_state state;
	const struct object *object; /* whose tables are being read */
	uint64_t bias;
	bool has_failed;
};

static int find_description(unw_addr_space_t unwinder, unw_word_t address, unw_proc_info_t *info,
			    int needs_rules, void *context)
{
	struct walk *walk = context;
	struct place place = space_find(walk->space, address);
	int result = -UNW_ENOINFO;

	if (place.object && place.object->unwind_count) {
		walk->object = place.object;
		walk->bias = address - place.address;

		unw_dyn_info_t table = {
			.start_ip = address,
			.end_ip = address + 1,
			.format = UNW_INFO_FORMAT_REMOTE_TABLE,
			.u.rti = {.segbase = walk->bias + place.object->unwind_header,
				  .table_data = walk->bias + place.object->unwind_table,
				  .table_len = place.object->unwind_count},
		};

		result = UNW_OBJ(dwarf_search_unwind_table)(unwinder, address, &table, info,
							    needs_rules, context);
	}
	walk->has_failed |= result < 0;
	return result;
}

static const void *in_copy(const struct thread_state *state, uint64_t address)
{
	uint64_t depth = address - state->registers[REGISTER_SP];

	return depth < state->stack_bytes && depth + sizeof(uint64_t) <= state->stack_bytes
		       ? state->stack + depth
		       : NULL;
}

static int read_memory(unw_addr_space_t unwinder, unw_word_t address, unw_word_t *value, int writes,
		       void *context)
{
	struct walk *walk = context;
	const void *bytes = in_copy(&walk->state, address);

	(void)unwinder;
	if (!bytes && walk->object)
		bytes = object_bytes(walk->object, address - walk->bias, sizeof(*value));
	if (!bytes) {
		/* A cached rule may hold an expression, which is read where it stands. */
		struct place near = space_find_below(walk->space, address);

		bytes = near.object ? object_bytes(near.object, near.address, sizeof(*value))
				    : NULL;
	}
	if (!bytes && walk->state.read_more &&
	    walk->state.read_more(address, value, sizeof(*value)))
		return 0;
	if (writes || !bytes) {
		walk->has_failed = true;
		return -UNW_EINVAL;
	}
	memcpy(value, bytes, sizeof(*value));
	return 0;
}

static int read_register(unw_addr_space_t unwinder, unw_regnum_t number, unw_word_t *value,
			 int writes, void *context)
{
	(void)unwinder;
	if (writes || number < 0 || number >= REGISTER_COUNT)
		return -UNW_EBADREG;
	*value = ((const struct walk *)context)->state.registers[number];
	return 0;
}

static void release_description(unw_addr_space_t unwinder, unw_proc_info_t *info, void *context)
{
	(void)unwinder, (void)info, (void)context;
}

static int find_no_generated_code(unw_addr_space_t unwinder, unw_word_t *list, void *context)
{
	(void)unwinder, (void)list, (void)context;
	return -UNW_ENOINFO;
}

static unw_addr_space_t library_of(struct unwinder *unwinder)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_description,
		.put_unwind_info = release_description,
		.get_dyn_info_list_addr = find_no_generated_code,
		.access_mem = read_memory,
		.access_reg = read_register,
	};

	if (!unwinder->library) {
		unwinder->library = must_have(unw_create_addr_space(&accessors, 0));
		unw_set_caching_policy(unwinder->library, UNW_CACHE_GLOBAL);
	}
	return unwinder->library;
}

void unwinder_drop(struct space *space)
{
	if (space->unwinder && space->unwinder->library)
		unw_destroy_addr_space(space->unwinder->library);
	free(space->unwinder);
	space->unwinder = NULL;
}

static void read_kept_registers(unw_cursor_t *cursor, uint64_t values[KEPT_REGISTERS])
{
	static const int numbers[KEPT_REGISTERS] = {UNW_X86_64_RBX, UNW_X86_64_RBP, UNW_X86_64_R12,
						    UNW_X86_64_R13, UNW_X86_64_R14, UNW_X86_64_R15};

	for (int index = 0; index < KEPT_REGISTERS; index++)
		if (unw_get_reg(cursor, numbers[index], &values[index]) != 0)
			values[index] = 0;
}

static void unwind_by_library(struct space *space, struct thread_state state,
			      struct callers *callers)
{
	struct walk walk = {.space = space, .state = state};
	unw_word_t address = state.registers[REGISTER_IP];
	unw_cursor_t cursor;
	int step = unw_init_remote(&cursor, library_of(space->unwinder), &walk) == 0 ? 1 : -1;

	callers->count = 0;
	callers->met_unmapped = false;
	while (step > 0 && callers->count < MAX_CALLERS) {
		/* A return address may already belong to the next line, or the next function. */
		struct place place = space_find(space, address - (callers->count > 0));

		callers->met_unmapped = !place.object;
		if (!place.object)
			break;
		unw_get_reg(&cursor, UNW_REG_SP, &callers->stack_pointers[callers->count]);
		if (state.wants_registers && state.wants_registers(place))
			read_kept_registers(&cursor, callers->registers[callers->count]);
		callers->places[callers->count++] = place;
		walk.has_failed = false;
		step = unw_step(&cursor);
		unw_get_reg(&cursor, UNW_REG_IP, &address);
	}
	callers->is_whole = step == 0 && !walk.has_failed;
}

static bool load_from_stack(void *context, uintptr_t address, uintptr_t *value)
{
	const struct thread_state *state = context;
	const void *bytes = in_copy(state, address);

	if (!bytes)
		return state->read_more && state->read_more(address, value, sizeof(*value));
	memcpy(value, bytes, sizeof(*value));
	return true;
}

/* NULL if nothing is mapped there. */
static const struct known_code *code_at(struct space *space, uint64_t address)
{
	struct known_code *code = &space->unwinder->known[hash_word(0, address) % KNOWN_ADDRESSES];

	if (code->address != address || !code->place.object) {
		struct place place = space_find(space, address);

		if (!place.object)
			return NULL;
		*code = (struct known_code){address, place,
					    object_frame_rule(place.object, place.address)};
	}
	return code;
}

/* Returns false unless it comes to the thread's first function. */
static bool unwind_by_rules(struct space *space, struct thread_state *state,
			    struct callers *callers)
{
	struct frame_registers at = {state->registers[REGISTER_IP], state->registers[REGISTER_SP],
				     state->registers[REGISTER_BP]};

	for (callers->count = 0; callers->count < MAX_CALLERS;) {
		const struct known_code *code = code_at(space, at.pc - (callers->count > 0));

		if (!code || code->rule.base == BASE_UNKNOWN ||
		    (state->wants_registers && state->wants_registers(code->place)))
			return false;
		callers->stack_pointers[callers->count] = at.sp;
		callers->places[callers->count++] = code->place;
		if (code->rule.base == BASE_NONE)
			return true;
		if (!frame_step(&at, code->rule, load_from_stack, state))
			return false;
	}
	return false;
}

void unwind(struct space *space, struct thread_state state, struct callers *callers)
{
	if (!space->unwinder)
		space->unwinder = allocate(1, sizeof(*space->unwinder));
	callers->met_unmapped = false;
	callers->is_whole = unwind_by_rules(space, &state, callers);
	if (!callers->is_whole)
		unwind_by_library(space, state, callers);
}
