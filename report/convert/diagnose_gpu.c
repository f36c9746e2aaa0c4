/* Compares the kernels that were launched with those that are in the report. The collector cannot:
 * what it misses most is what a kill took. */
#include "report/convert/conversion.h"

int add_missing_kernels(struct conversion *conversion, struct diagnostic diagnostic)
{
	int64_t used_cuda = 0, launched = 0, kept = 0;

	if (database_integer(conversion->db, &used_cuda, "SELECT 1 FROM _cuda_start") < 0)
		return -1;
	if (!used_cuda)
		return 0;
	if (database_integer(
		    conversion->db, &launched,
		    "SELECT count(*) FROM _events WHERE name_id IN (SELECT name_id FROM "
		    "_names WHERE source = 'cuda' AND kind = 'launch') AND event_id NOT IN "
		    "(SELECT event_id FROM _cuda_captured UNION ALL SELECT event_id FROM "
		    "_cuda_error)") < 0 ||
	    database_integer(conversion->db, &kept,
			     "SELECT count(*) FROM _cuda_kernel WHERE graph IS NULL") < 0)
		return -1;
	diagnostic.lost = launched - kept;
	if (diagnostic.lost <= 0)
		return 0;
	return diagnose_task(
		conversion->db, diagnostic,
		"%lld kernel launches were seen, and %lld of their kernels kept: the "
		"others had not ended, or a fault or a kill took their times; the view "
		"`cuda_launches` has them all",
		(long long)launched, (long long)kept);
}
