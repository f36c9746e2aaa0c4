/* Stops recording while the reports still fit: under --max-size, and on the disk.
 *
 * A log is several times smaller than its report, so what counts is an estimate of the report.
 */
#pragma once

#include "common/codes.h"
#include "common/record.h"

struct budget {
	int64_t spent_bytes;
	int64_t check_at_bytes; /* up to here, no check is needed */
	int64_t disk_room;	/* the latest reading */
	bool disk_room_is_new;
	uint16_t type_bytes[RECORD_TYPES];
};

/* How large a report the disk of this log could take. It may wait for the file system. */
int64_t disk_room(const char *log_path);

void budget_init(struct budget *budget, int64_t room);

/* Takes a new reading, and makes a check due. */
void budget_set_disk_room(struct budget *budget, int64_t room);

/* Looks at the limits, and allows more or gives the reason to stop. */
enum stop_reason budget_check(struct budget *budget, uint64_t max_bytes);

/* For a log of which only this share is left. */
void budget_scale(struct budget *budget, double share);

/* Returns false if a check is due first. */
static inline bool budget_spend(struct budget *budget, uint64_t header)
{
	if (budget->spent_bytes >= budget->check_at_bytes)
		return false;
	budget->spent_bytes += budget->type_bytes[record_type(header)];
	if (header & RECORD_RAW)
		budget->spent_bytes += (int64_t)sizeof(header) * record_words(header);
	return true;
}
