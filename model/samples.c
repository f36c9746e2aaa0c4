#include "model/samples.h"

#include "base/map.h"
#include "model/scan.h"

struct loading {
	struct samples *samples;
	struct map owners; /* by process_id and tid */
	bool is_blocked;
};

static void load_sample(void *state, const int64_t *values)
{
	const struct loading *loading = state;
	struct samples *samples = loading->samples;
	const int64_t *owner = map_find(&loading->owners, values, 2 * sizeof(*values));

	*(loading->is_blocked ? &samples->has_blocked : &samples->has_running) = true;
	if (owner && values[3] > 0)
		*vector_push(&samples->list) = (struct sample){
			values[2], values[3], values[4], (uint32_t)*owner, loading->is_blocked};
}

static int load_view(struct loading *loading, sqlite3 *db, const char *view, const char *processes)
{
	AUTO_FREE char *source = format_text("%s WHERE process_id IN (%s)", view, processes);

	return scan_rows(db, "process_id, tid, time, period_ns, stack_id", source, load_sample,
			 loading);
}

static int by_owner_and_time(const void *left, const void *right)
{
	const struct sample *one = left;
	const struct sample *other = right;

	return order_of(one->owner, other->owner) ?: order_of(one->time, other->time);
}

int samples_load(struct samples *samples, sqlite3 *db, const struct thread *const *owners,
		 size_t count)
{
	struct loading loading = {.samples = samples};
	sqlite3_str *list = sqlite3_str_new(NULL);

	*samples = (struct samples){0};
	sqlite3_str_appendall(list, "NULL");
	for (size_t index = 0; index < count; index++) {
		if (!owners[index])
			continue;

		int64_t key[] = {owners[index]->process_id, owners[index]->tid};

		*map_at(&loading.owners, key, sizeof(key)) = (int64_t)index;
		sqlite3_str_appendf(list, ",%lld", (long long)key[0]);
	}

	char *processes = must_have(sqlite3_str_finish(list));
	int result = load_view(&loading, db, "samples", processes);

	loading.is_blocked = true;
	result = result ?: load_view(&loading, db, "blocked_samples", processes);
	if (samples->list.count)
		qsort(samples->list.items, samples->list.count, sizeof(struct sample),
		      by_owner_and_time);
	sqlite3_free(processes);
	map_clear(&loading.owners);
	return result;
}
