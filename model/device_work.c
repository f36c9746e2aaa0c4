#include "model/device_work.h"

#include "base/failure.h"

const char device_work_events[] =
	"(SELECT e.*, coalesce(k.device, c.device, m.device, g.device, -1) AS device,"
	" coalesce(k.stream, c.stream, m.stream, g.stream, -1) AS stream,"
	" coalesce(k.launch, c.launch, m.launch, g.launch) AS launch,"
	" coalesce(c.bytes, m.bytes) AS bytes FROM _events e"
	" LEFT JOIN _cuda_kernel k ON k.event_id = e.event_id"
	" LEFT JOIN _cuda_copy c ON c.event_id = e.event_id"
	" LEFT JOIN _cuda_memset m ON m.event_id = e.event_id"
	" LEFT JOIN _cuda_graph g ON g.event_id = e.event_id)";

int device_work_read(sqlite3 *db, sqlite3_stmt **query, int64_t event_id, struct device_work *work)
{
	if (!*query)
		*query = database_prepare(db, "SELECT launch, bytes FROM %s WHERE event_id = ?",
					  device_work_events);

	int result = database_look_up(*query, event_id);

	if (result <= 0)
		return result < 0 ? -1 : fail("a piece of GPU work is missing");
	*work = (struct device_work){database_nullable(*query, 0), database_nullable(*query, 1)};
	return 0;
}
