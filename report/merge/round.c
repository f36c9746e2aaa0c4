#include "report/merge/round.h"

#include "base/memory.h"
#include "report/merge/copy.h"
#include "report/merge/digest.h"
#include "report/merge/logs.h"
#include "report/merge/piles.h"

static const struct {
	const char *name;
	int (*make)(struct piece *piece, const char *path);
} kinds[WORK_KINDS] = {
	[WORK_LOGS] = {"logs", logs_convert_some},
	[WORK_DIGEST] = {"digest", digest_make},
	[WORK_SIDES] = {"sides", piles_deal},
	[WORK_MESSAGES] = {"messages", piles_pair},
	[WORK_SHARD] = {"events", copy_make_shard},
	[WORK_ROWS] = {"rows", NULL},
	[WORK_LOG_LIST] = {"log-list", NULL},
	[WORK_CONVERTED] = {"converted", NULL},
	[WORK_ROSTER] = {"roster", NULL},
	[WORK_CLOCKS] = {"clocks", NULL},
	[WORK_COMMS] = {"comms", NULL},
	[WORK_TRIPS] = {"trips", NULL},
};

char *work_name(const struct round *round, enum work_kind kind, int number)
{
	return format_text("%d-%s-%d", round->attempt, kinds[kind].name, number);
}

char *work_path(const struct piece *piece, enum work_kind kind, int number)
{
	AUTO_FREE char *name = work_name(piece->round, kind, number);

	return format_text("%s/%s", piece->folder, name);
}

int piece_make(struct piece *piece)
{
	AUTO_FREE char *path = work_path(piece, piece->round->kind, piece->number);

	return kinds[piece->round->kind].make(piece, path);
}
