#include "tracer/recorder/budget.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/spans.h"
#include "report/catalog.h"

/* Sizes in a report, on the high side. */
enum {
	EMPTY_REPORT_BYTES = 200 * 1024,
	EVENT_BYTES = 26,
	ROW_BYTES = 12,
	NUMBER_BYTES = 5,
	TEXT_BYTES = 32,
};

enum {
	MIN_STEP_BYTES = 32 * 1024,
	MAX_STEP_BYTES = 64 * 1024 * 1024,
	/* What is left for the program's own files: a fiftieth of the disk, but at most this. */
	MAX_HEADROOM_BYTES = 64 * 1024 * 1024,
};

void budget_set_disk_room(struct budget *budget, int64_t room)
{
	budget->disk_room = room;
	budget->disk_room_is_new = true;
	budget->check_at_bytes = 0;
}

void budget_init(struct budget *budget, int64_t room)
{
	*budget = (struct budget){.spent_bytes = EMPTY_REPORT_BYTES};
	budget_set_disk_room(budget, room);
	for (int type = 0; type < RECORD_TYPES; type++) {
		const struct record_kind *kind = &catalog_records[type];
		int bytes = kind->source ? EVENT_BYTES : 0;

		if (kind->form != FORM_UNKNOWN && kind->table >= 0) {
			bytes += ROW_BYTES;
			for (int field = 0; field < kind->field_count; field++)
				bytes += kind->fields[field].type == COLUMN_TEXT ? TEXT_BYTES
										 : NUMBER_BYTES;
		}
		budget->type_bytes[type] = (uint16_t)bytes;
	}
}

void budget_scale(struct budget *budget, double share)
{
	if (share >= 1)
		return;
	budget->spent_bytes -=
		(int64_t)((1 - share) * (double)(budget->spent_bytes - EMPTY_REPORT_BYTES));
	budget->check_at_bytes = 0;
}

/* The disk must hold the rank's file and its share of the merged one, or one file and the log. */
int64_t disk_room(const char *log_path)
{
	AUTO_FREE char *folder = folder_of(log_path);
	struct statvfs disk;
	struct rlimit limit;
	int64_t room = INT64_MAX;

	if (statvfs(folder, &disk) == 0 && disk.f_blocks) {
		int64_t headroom =
			least((int64_t)(disk.f_blocks / 50 * disk.f_frsize), MAX_HEADROOM_BYTES);

		room = ((int64_t)(disk.f_bavail * disk.f_frsize) - headroom) / 2;
	}
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (uint64_t)room)
		room = least(room, (int64_t)limit.rlim_cur);
	return room;
}

enum stop_reason budget_check(struct budget *budget, uint64_t max_bytes)
{
	int64_t under_cap = max_bytes ? (int64_t)max_bytes - budget->spent_bytes : INT64_MAX;
	int64_t on_disk = budget->disk_room - budget->spent_bytes;

	budget->disk_room_is_new = false;
	if (under_cap <= 0)
		return STOP_MAX_SIZE;
	if (on_disk <= 0)
		return STOP_DISK_FULL;

	/* Other ranks write to the same disk, so each takes a part of the room and looks again. */
	int64_t step = least(on_disk / 16 + MIN_STEP_BYTES, MAX_STEP_BYTES);

	budget->check_at_bytes = budget->spent_bytes + least(step, least(under_cap, on_disk));
	return STOP_NONE;
}
