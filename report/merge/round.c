#include "report/merge/round.h"

#include "base/memory.h"
#include "report/merge/buckets.h"
#include "report/merge/copy.h"
#include "report/merge/digest.h"
#include "report/merge/logs.h"

static const struct {
	const char *name;
	int (*make)(struct merge_item *item, const char *path);
} kinds[WORK_KINDS] = {
	[WORK_LOGS] = {"logs", logs_convert_some},
	[WORK_DIGEST] = {"digest", digest_make},
	[WORK_SIDES] = {"sides", buckets_fill},
	[WORK_MESSAGES] = {"messages", buckets_pair},
	[WORK_SHARD] = {"events", copy_make_shard},
	[WORK_LOG_LIST] = {"log-list", NULL},
	[WORK_CONVERTED] = {"converted", NULL},
	[WORK_MANIFEST] = {"manifest", NULL},
	[WORK_CLOCKS] = {"clocks", NULL},
	[WORK_COMMS] = {"comms", NULL},
	[WORK_TRIPS] = {"trips", NULL},
};

_Static_assert(sizeof(struct round) <= MAX_WORK_PAYLOAD_BYTES, "a round is the pool's payload");

static char *round_name(const struct round *round, enum work_kind kind)
{
	return format_text("%d-%s", round->attempt, kinds[kind].name);
}

char *work_path(const struct merge_item *item, enum work_kind kind, int number)
{
	AUTO_FREE char *name = round_name(item->round, kind);

	return work_item_path(item->folder, name, number);
}

const char *merge_work_file(struct work_pool *pool, const struct round *round, enum work_kind kind,
			    int number)
{
	AUTO_FREE char *name = round_name(round, kind);

	return work_pool_file(pool, name, number);
}

void merge_round_start(struct work_pool *pool, const struct round *round)
{
	AUTO_FREE char *name = round_name(round, round->kind);

	work_pool_start(pool, (struct work_round){name, round->item_count, round, sizeof(*round)});
}

int merge_item_make(void *unused, struct work_item *work)
{
	struct merge_item item = {work->folder, work->payload, work->number, 0};
	int result = kinds[item.round->kind].make(&item, work->path);

	(void)unused;
	work->culprit = item.bad_input;
	return result;
}
