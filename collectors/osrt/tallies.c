/* A descriptor's path is read from /proc once, and again after each call that could change it. */
#include "collectors/osrt/tallies.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/core/writer.h"
#include "common/hash.h"
#include "common/session.h"

enum {
	GENERATION_SLOTS = 4096, /* descriptors that share one are only looked up more often */
	NAME_MAX_BYTES = 64,
	INDEX_SLOTS = 2 * MAX_TALLIES,
};

static _Atomic uint32_t generations[GENERATION_SLOTS];
static _Atomic uint32_t common_generation;
static pid_t own_pid;

/* The path last read, since a file's open, reads and close usually follow each other. */
static FAST_THREAD_LOCAL struct {
	uint64_t file_key;
	uint32_t path_at;
	uint32_t tid;
	const struct tally_table *table;
} thread;

void descriptor_changed(int descriptor)
{
	atomic_fetch_add(&generations[(unsigned)descriptor % GENERATION_SLOTS], 1);
}

void all_descriptors_changed(void)
{
	atomic_fetch_add(&common_generation, 1);
}

bool is_unknown_child(void)
{
	return syscall(SYS_getpid) != own_pid;
}

void tallies_start_process(void)
{
	own_pid = (pid_t)syscall(SYS_getpid);
	thread.table = NULL;
}

static struct tally_table *take_table(void)
{
	struct writer *writer = is_unknown_child() ? NULL : writer_enter(NEED_EVENT);

	/* Asking for room makes the ring, and announces the thread. */
	if (!writer || !writer_reserve(writer, 1, NEED_EVENT))
		return NULL;
	writer_leave(writer);

	struct tally_table *table = ring_tallies(writer->ring);

	thread.table = table;
	thread.tid = (uint32_t)syscall(SYS_gettid);
	tallies_flush(table); /* it may hold the sums of a thread that has ended */
	return table;
}

struct tally_table *tallies_of_thread(bool may_create)
{
	const struct writer *writer = trace_core_writer;

	if (unlikely(!writer || !writer->announced))
		return may_create ? take_table() : NULL;

	struct tally_table *table = ring_tallies(writer->ring);

	return likely(table == thread.table) ? table : take_table();
}

void tallies_flush(struct tally_table *table)
{
	uint32_t count = table->count < MAX_TALLIES ? table->count : MAX_TALLIES;

	atomic_store(&table->pending_start, 0);
	for (struct tally *tally = table->tallies; tally < table->tallies + count; tally++) {
		struct record_osrt_tally fact =
			tally_fact(table, tally, trace_core_session()->ns_per_tick);

		tally->calls = 0; /* first, so that a kill cannot have them counted twice */
		if (fact.calls)
			trace_core_record(FACT_AT_OSRT_TALLY(&fact));
	}
	memset(table->index, 0, sizeof(table->index));
	table->count = 0;
	table->text_bytes = 1;
	table->started_ticks = ticks_now();
	thread.file_key = 0;
}

static uint8_t *index_slot(struct tally_table *table, uint64_t key)
{
	uint64_t slot = key % INDEX_SLOTS;

	while (table->index[slot] && table->tallies[table->index[slot] - 1].key != key)
		slot = (slot + 1) % INDEX_SLOTS;
	return &table->index[slot];
}

static struct tally *find(struct tally_table *table, uint64_t key)
{
	uint8_t number = *index_slot(table, key);

	return number ? &table->tallies[number - 1] : NULL;
}

/* Makes a text of the `length` bytes that were put after the last one. */
static uint32_t keep_text(struct tally_table *table, size_t length)
{
	uint32_t at = table->text_bytes;

	table->texts[at + length] = '\0';
	table->text_bytes += (uint32_t)length + 1;
	return at;
}

static uint32_t add_text(struct tally_table *table, const char *text, size_t most)
{
	size_t length = strnlen(text, most);

	memcpy(table->texts + table->text_bytes, text, length);
	return keep_text(table, length);
}

/* Leaves room for a path. */
static struct tally *add(struct tally_table *table, const struct call *call, uint64_t key)
{
	if (is_unknown_child())
		return NULL;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a found tally for NULL. */
	if (table->count == MAX_TALLIES ||
	    table->text_bytes + NAME_MAX_BYTES + PATH_MAX + 2 >= TALLY_TEXT_BYTES)
		tallies_flush(table);

	struct tally *tally = &table->tallies[table->count];

	*tally = (struct tally){.key = key,
				.tid = thread.tid,
				.type = call->type,
				.name_at = add_text(table, call->name, NAME_MAX_BYTES)};
	*index_slot(table, key) = (uint8_t)++table->count;
	return tally;
}

static uint32_t add_path_of(struct tally_table *table, int descriptor)
{
	static const char folder[] = "/proc/thread-self/fd/";
	char link[sizeof(folder) + 10];
	char *start = link + sizeof(link);

	/* By hand: snprintf needs more stack than a signal handler may have. */
	*--start = '\0';
	do
		*--start = (char)('0' + descriptor % 10);
	while (descriptor /= 10);
	start = memcpy(start - (sizeof(folder) - 1), folder, sizeof(folder) - 1);

	ssize_t length = readlink(start, table->texts + table->text_bytes, PATH_MAX);

	return length > 0 ? keep_text(table, (size_t)length) : 0;
}

struct tally *tally_for_descriptor(struct tally_table *table, const struct call *call,
				   int descriptor)
{
	if (descriptor < 0)
		return tally_for_path(table, call, NULL);

	uint32_t generation = common_generation + generations[descriptor % GENERATION_SLOTS];
	uint64_t file_key = (uint64_t)generation << 32 | ((uint32_t)descriptor + 1);
	uint64_t key = hash_word(hash_word(0, (uintptr_t)call), file_key);
	struct tally *tally = find(table, key);

	if (likely(tally) || !(tally = add(table, call, key)))
		return tally;
	if (thread.file_key != file_key) {
		thread.file_key = file_key;
		thread.path_at = add_path_of(table, descriptor);
	}
	tally->path_at = thread.path_at;
	return tally;
}

struct tally *tally_for_path(struct tally_table *table, const struct call *call, const char *path)
{
	uint64_t key = hash_word(1, (uintptr_t)call);

	if (path)
		key = hash_bytes(key, path, strnlen(path, PATH_MAX));

	struct tally *tally = find(table, key);

	if (!tally && (tally = add(table, call, key)) && path)
		tally->path_at = add_text(table, path, PATH_MAX);
	return tally;
}
