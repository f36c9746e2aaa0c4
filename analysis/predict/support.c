#include "analysis/predict/support.h"

#include <string.h>

#include "base/failure.h"
#include "base/words.h"
#include "model/kernel_waits.h"

enum {
	/* Of the run, in percent: the most time that one rank may spend in calls whose waiting is
	 * unknown, and the most that a replay without changes may be off. */
	MAX_UNKNOWN_PERCENT = 5,
	MAX_REPLAY_ERROR_PERCENT = 25,
	/* The work of a host's ranks that they may spend waiting for a core. */
	MAX_QUEUED_PERCENT = 25,
	/* Less work than this has too few samples to tell. */
	MIN_JUDGED_WORK_NS = 1000 * 1000 * 1000,
};

static int check_losses(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *loss = database_prepare(
		db, "SELECT message FROM diagnostics WHERE code IN ('missing-ranks', 'cut-short', "
		    "'events-lost', 'events-dropped', 'no-buffer', 'buffer-overwritten', "
		    "'recorder-died', 'max-size', 'disk-full', 'write-failed', 'damaged-log', "
		    "'damaged-file', 'gpu-records-dropped', 'gpu-work-without-times', "
		    "'mpi-no-memory', 'mpi-order-unknown', 'mpi-spawn-untraced', 'not-matched')");
	int found = database_step(loss);

	return found <= 0 ? found : fail("the record is not whole: %s", database_text(loss, 0));
}

static int check_untraced_ranks(sqlite3 *db)
{
	AUTO_FINALIZE sqlite3_stmt *world =
		database_prepare(db, "SELECT count(DISTINCT rank), max(world_size) FROM processes "
				     "WHERE world_size IS NOT NULL GROUP BY step "
				     "HAVING count(DISTINCT rank) < max(world_size)");
	int found = database_step(world);

	return found <= 0 ? found
			  : fail("only %d of %d ranks were traced, and the others' work is unknown",
				 sqlite3_column_int(world, 0), sqlite3_column_int(world, 1));
}

int support_check_record(const struct model *model)
{
	const struct rank *ranks = model->ranks.items;
	bool communicates = model->names->has_role[ROLE_DEVICE_TRANSFER];

	if (check_losses(model->db) < 0 || check_untraced_ranks(model->db) < 0)
		return -1;
	vector_for_each(thread, &model->threads)
		communicates |= thread->mpi_count > 0;
	for (size_t rank = 1; rank < model->ranks.count; rank++) {
		const struct process *process = &model->processes.items[ranks[rank].main_process];

		if (process->ends_suddenly)
			return fail("the record is not whole: rank %lld was killed",
				    (long long)ranks[rank].number);
		if (process->recorded.count > 1)
			return fail("recording was paused, and nothing is known of that time; "
				    "record one stretch of the run");
		if (!communicates && rank > 1 && ranks[rank].step == ranks[rank - 1].step)
			return fail("no MPI call was recorded, so the ranks' waits for each other "
				    "look like work; trace with -t mpi");
	}
	return 0;
}

static bool is_much(const struct replay *replay, int64_t ns, int percent)
{
	return (double)ns * 100 > (double)replay->measured_ns * percent;
}

/* The most time that one rank has in events of the role that have no partners on record. */
static int64_t most_in_role_ns(const struct model *model, enum role role)
{
	AUTO_FREE int64_t *ns = allocate(model->ranks.count, sizeof(*ns));
	int64_t most_ns = 0;

	for (uint32_t event = 1; model->names->has_role[role] && event < model->event_count;
	     event++) {
		if (model_role(model, event) != role || model->events[event].first_need)
			continue;

		int64_t *own = &ns[model_thread(model, event)->rank];

		*own += model->events[event].end - model->events[event].start;
		most_ns = most(most_ns, *own);
	}
	return most_ns;
}

/* The most that one process waited for its kernels in a way that no call shows. */
static int64_t outside_calls_ns(const struct subject *subject)
{
	const struct model *model = subject->model;
	kernel_wait_list waits = kernel_waits_find(model, subject->replay.transfers.needs);
	AUTO_FREE int64_t *ns = allocate(model->processes.count, sizeof(*ns));
	int64_t most_ns = 0;

	vector_for_each(wait, &waits)
		if (!wait->call)
			most_ns = most(most_ns, ns[model_thread(model, wait->kernel)->process] +=
						span_ns(wait->span));
	free(waits.items);
	return most_ns;
}

static int unmatched_ns(sqlite3 *db, int64_t *ns)
{
	return database_integer(
		db, ns,
		"SELECT max(ns) FROM (SELECT sum(duration) AS ns FROM raw_events WHERE event_id IN ("
		"SELECT ifnull(recv_event, send_done_event) FROM (SELECT 1 FROM diagnostics "
		"WHERE code = 'one-sided-messages' LIMIT 1) CROSS JOIN messages "
		"WHERE send_event IS NULL OR recv_event IS NULL) GROUP BY thread_id)");
}

static int check_unknown_waits(struct subject *subject)
{
	const struct model *model = subject->model;
	struct {
		int64_t ns;
		const char *what;
	} unknown[] = {
		{0, "calls whose message has no other side on record"},
		{most_in_role_ns(model, ROLE_ONE_SIDED), "one-sided MPI calls"},
		{model->ranks.count > 2 ? most_in_role_ns(model, ROLE_COMMUNICATION_KERNEL) : 0,
		 "kernels that communicate with partners that are not on record"},
		{outside_calls_ns(subject),
		 "its own code while its kernels waited for other ranks"},
	};

	if (unmatched_ns(model->db, &unknown[0].ns) < 0)
		return -1;
	for (size_t index = 0; index < COUNT_OF(unknown); index++) {
		struct short_text time = words_duration(unknown[index].ns);

		if (is_much(&subject->replay, unknown[index].ns, MAX_UNKNOWN_PERCENT))
			return fail(
				"a rank spent %s in %s, and a replay cannot tell how much of that "
				"was waiting",
				time.text, unknown[index].what);
		if (unknown[index].ns)
			text_list_add(&subject->assumptions,
				      format_text("The %s in %s stay as they are.", time.text,
						  unknown[index].what));
	}
	return 0;
}

/* Of a list such as 0-3,8. */
static void add_cores(struct map *cores, const char *list)
{
	enum {
		MAX_CORE = 1 << 16
	};

	for (char *end; *list; list = end + (*end == ',')) {
		int64_t first = strtoll(list, &end, 10);
		int64_t last = *end == '-' ? strtoll(end + 1, &end, 10) : first;

		if (end == list)
			return;
		for (int64_t core = most(0, first); core <= least(last, MAX_CORE); core++)
			map_at(cores, &core, sizeof(core));
	}
}

static int check_host(struct subject *subject, const char *host, size_t ranks, size_t cores)
{
	const struct lanes *lanes = &subject->replay.lanes;
	struct lane_samples sum = {0};

	if (subject_study(subject) < 0)
		return -1;
	for (uint32_t lane = 1; lane < lanes->list.count; lane++) {
		const struct lane_samples *own = &subject->samples.of_lane[lane];
		uint32_t process = lanes->list.items[lane].thread.process;

		if (strcmp(host, subject->model->processes.items[process].host ?: "") != 0)
			continue;
		sum.work_ns += own->work_ns;
		sum.running_ns += own->running_ns;
		sum.blocked_ns += own->blocked_ns;
	}

	int64_t queued_ns = sum.work_ns - sum.running_ns - sum.blocked_ns;

	if (subject->samples.has_running && subject->samples.has_blocked &&
	    sum.work_ns >= MIN_JUDGED_WORK_NS && sum.running_ns > sum.blocked_ns &&
	    queued_ns / MAX_QUEUED_PERCENT > sum.work_ns / 100)
		return fail(
			"%zu ranks shared %zu core%s of %s, and waited for one during %.0f%% of "
			"their work; a replay cannot tell how they would share them then",
			ranks, cores, cores == 1 ? "" : "s", host,
			100 * (double)queued_ns / (double)sum.work_ns);
	return 0;
}

static int note_disturbance(struct subject *subject)
{
	if (database_integer(
		    subject->model->db, &subject->disturbed_ns,
		    "SELECT max(ns) FROM (SELECT sum(waited_ns) AS ns FROM core_waits GROUP BY process_id)") <
	    0)
		return -1;
	if (is_much(&subject->replay, subject->disturbed_ns, MAX_UNKNOWN_PERCENT))
		text_list_add(
			&subject->assumptions,
			format_text(
				"A rank waited %s for its core, which other processes held. The changed run is disturbed as much; a run on a quiet host gives a narrower range.",
				words_duration(subject->disturbed_ns).text));
	return 0;
}

/* Ranks may outnumber the cores if they mostly sleep. */
int support_check_cores(struct subject *subject)
{
	AUTO_FINALIZE sqlite3_stmt *host = database_prepare(
		subject->model->db,
		"SELECT host, count(*), group_concat(DISTINCT cpus) FROM (SELECT step, host, cpus, "
		"max(time) FROM bindings WHERE process_id IN (SELECT process_id FROM processes "
		"WHERE world_size IS NOT NULL) GROUP BY process_id) GROUP BY step, host");
	bool is_crowded = false;
	int result;

	while ((result = database_step(host)) > 0) {
		size_t ranks = (size_t)sqlite3_column_int64(host, 1);
		struct map cores = {0};

		add_cores(&cores, database_text(host, 2));

		size_t count = cores.count;

		map_clear(&cores);
		is_crowded |= ranks > count;
		if (ranks > count && check_host(subject, database_text(host, 0), ranks, count) < 0)
			return -1;
	}
	if (is_crowded)
		text_list_add(
			&subject->assumptions,
			copy_text("There were more ranks than cores. No rank gains or loses by "
				  "what another does with a core."));
	return result < 0 || is_crowded ? result : note_disturbance(subject);
}

int support_check_replay(struct subject *subject)
{
	const struct replay *replay = &subject->replay;
	int64_t error_ns = llabs(replay->replayed_ns - replay->measured_ns);

	if (!replay->lanes.launch_count || !replay->measured_ns)
		return fail("nothing was recorded; the view `diagnostics` says why");
	if (check_unknown_waits(subject) < 0)
		return -1;
	if (is_much(replay, error_ns, MAX_REPLAY_ERROR_PERCENT))
		return fail(
			"the run took %s, but a replay with nothing changed takes %s; its calls "
			"waited for something that the record does not show",
			words_duration(replay->measured_ns).text,
			words_duration(replay->replayed_ns).text);
	return 0;
}
