/* Only the thread itself changes its frames, so reading them needs no GIL. */
#include "collectors/sites/python_calls.h"

#include "collectors/core/collector.h"
#include "collectors/core/object.h"
#include "collectors/sites/walk.h"
#include "common/hash.h"
#include "common/python.h"

enum {
	READ_PAGES = 1024,
	MAX_NAME_BYTES = 200,
	MAX_FILE_BYTES = 600,
};

static struct python python;
static void *(*thread_state)(void); /* NULL without an interpreter that can be read */
static int (*is_finalizing)(void);

/* A debug build has other offsets, which would lead anywhere. So each page is tried once. */
static bool is_mapped(uint64_t address)
{
	static _Atomic uint64_t read_pages[READ_PAGES];
	uint64_t page = address / SMALLEST_PAGE_BYTES;
	_Atomic uint64_t *slot = &read_pages[page % READ_PAGES];

	if (likely(page && atomic_load_explicit(slot, memory_order_relaxed) == page))
		return true;
	if (!memory_is_readable(page * SMALLEST_PAGE_BYTES))
		return false;
	atomic_store_explicit(slot, page, memory_order_relaxed);
	return true;
}

static bool read_memory(uint64_t address, void *to, size_t bytes)
{
	if (bytes > SMALLEST_PAGE_BYTES || !is_mapped(address) ||
	    (bytes && !is_mapped(address + bytes - 1)))
		return false;
	memcpy(to, address_pointer(address), bytes);
	return true;
}

/* An executable may have a copy of a library's variable, which is then the one in use. */
static uint64_t find_symbol(const char *name, void *object)
{
	struct object executable = object_of_executable();

	return (uintptr_t)(object_address(&executable, name) ?: object_address(object, name));
}

static int open_if_python(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct object object = object_from_headers(info);
	void *function = object_address(&object, "PyGILState_GetThisThreadState");

	(void)size;
	(void)unused;
	*(void **)&is_finalizing = object_address(&object, "Py_IsFinalizing")
					   ?: object_address(&object, "_Py_IsFinalizing");
	if (function && is_finalizing && python_open(&python, read_memory, find_symbol, &object))
		*(void **)&thread_state = function;
	return function != NULL;
}

__attribute__((constructor)) static void look_for_python(void)
{
	dl_iterate_phdr(open_if_python, NULL);
}

static __attribute__((noinline)) void announce(uint64_t key, const struct python_frame *frame,
					       const struct python_code *code)
{
	int32_t offset = python_offset(&python, frame, code);
	int line =
		offset < 0 ? 0 : python_line(&python, code, python_lines_of(&python, code), offset);
	char name[MAX_NAME_BYTES];
	char file[MAX_FILE_BYTES];
	bool has_name = python_read_text(&python, code->name, name, sizeof(name));
	bool has_file = python_read_text(&python, code->file, file, sizeof(file));

	trace_core_post(
		FACT_PYTHON_CALL(.key = (int64_t)key, .function = has_name ? name : "[unknown]",
				 .file = has_file ? file : NULL, .line = line ?: RECORD_NULL));
}

/* A function that was freed may leave its address to another, though hardly with all of these. */
static uint64_t key_of(const struct python_frame *frame, const struct python_code *code)
{
	uint64_t hash = hash_word(frame->code, frame->instruction << 16);

	hash = hash_word(hash, code->name ^ code->file << 20 ^ code->line_table << 40);
	hash = hash_word(hash, (uint64_t)code->first_line << 32 | (uint32_t)code->bytecode_bytes);
	return (hash >> (64 - PYTHON_KEY_BITS) & ~PYTHON_KEY_IS_ENTRY) |
	       (frame->is_entry ? PYTHON_KEY_IS_ENTRY : 0);
}

void python_calls_read(struct python_calls *calls, bool (*is_new)(uint64_t key))
{
	/* At its end the interpreter frees the frames of threads that still run. */
	uint64_t thread = thread_state && !is_finalizing() ? (uintptr_t)thread_state() : 0;
	uint64_t address = thread ? python_innermost_frame(&python, thread) : 0;
	struct python_frame frame;
	struct python_code code;

	calls->count = 0;
	for (int seen = 0; address && seen < CODE_PATH_MAX_PYTHON_CALLS &&
			   python_read_frame(&python, address, &frame) &&
			   python_read_code(&python, frame.code, &code);
	     seen++, address = frame.caller) {
		if (python_is_shim(&code))
			continue;

		uint64_t key = key_of(&frame, &code);

		calls->keys[calls->count++] = key;
		if (is_new && is_new(key))
			announce(key, &frame, &code);
	}
	calls->is_whole = !address;
}
