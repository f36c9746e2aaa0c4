#include "tracer/clock/alignment.h"

#include <string.h>

#include "tracer/base/failure.h"
#include "tracer/base/memory.h"
#include "tracer/report/database.h"

struct domain {
	char *name;
	char *host;
	int64_t wall_minus_host_ns;
};

struct input {
	size_t domain;
	int64_t origin_utc_ns;
};

struct alignment {
	VECTOR(struct domain) domains;
	VECTOR(struct input) inputs;
	int64_t zero_utc_ns;
};

struct alignment *alignment_new(void)
{
	return allocate(1, sizeof(struct alignment));
}

void alignment_free(struct alignment *alignment)
{
	if (!alignment)
		return;
	vector_for_each(domain, &alignment->domains) {
		free(domain->name);
		free(domain->host);
	}
	free(alignment->domains.items);
	free(alignment->inputs.items);
	free(alignment);
}

int alignment_add_input(struct alignment *alignment, sqlite3 *input)
{
	AUTO_FINALIZE sqlite3_stmt *row = database_prepare(
		input, "SELECT clock_domain, host, origin_ns, start_utc_ns FROM _run, _tasks");
	int found = database_step(row);

	if (found <= 0)
		return found ? -1 : fail("it has no task");

	int64_t origin_ns = sqlite3_column_int64(row, 2);
	size_t index = 0;

	while (index < alignment->domains.count &&
	       strcmp(alignment->domains.items[index].name, database_text(row, 0)) != 0)
		index++;
	if (index == alignment->domains.count)
		*vector_push(&alignment->domains) = (struct domain){
			copy_text(database_text(row, 0)), copy_text(database_text(row, 1)),
			sqlite3_column_int64(row, 3) - origin_ns};
	*vector_push(&alignment->inputs) = (struct input){
		index, origin_ns + alignment->domains.items[index].wall_minus_host_ns};
	return (int)alignment->inputs.count - 1;
}

void alignment_solve(struct alignment *alignment)
{
	alignment->zero_utc_ns = INT64_MAX;
	vector_for_each(input, &alignment->inputs)
		if (input->origin_utc_ns < alignment->zero_utc_ns)
			alignment->zero_utc_ns = input->origin_utc_ns;
}

int64_t alignment_map(struct alignment *alignment, int input, int64_t time)
{
	return time + (alignment->inputs.items[input].origin_utc_ns - alignment->zero_utc_ns);
}

int alignment_tighten(struct alignment *alignment, sqlite3 *merged)
{
	(void)alignment;
	(void)merged;
	return 0;
}

int alignment_store(struct alignment *alignment, sqlite3 *merged)
{
	const struct domain *reference = alignment->domains.items;

	vector_for_each(domain, &alignment->domains)
		if (database_run(
			    merged, "INSERT INTO _clocks VALUES (%Q, %Q, %lld, 0, %s)",
			    domain->name, domain->host,
			    (long long)(reference->wall_minus_host_ns - domain->wall_minus_host_ns),
			    domain == reference ? "0, 'reference'" : "NULL, 'wall-clock'") < 0)
			return -1;
	if (!reference)
		return 0;
	return database_run(merged, "UPDATE _run SET origin_ns = %lld, start_utc_ns = %lld",
			    (long long)(alignment->zero_utc_ns - reference->wall_minus_host_ns),
			    (long long)alignment->zero_utc_ns);
}
