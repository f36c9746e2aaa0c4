/* Messages are matched first, since they may move the clocks; so no event is copied twice.
 *
 * A report of one file has one writer. A large pool makes shards for it, whose rows it only
 * appends. Otherwise it copies the inputs itself; with one clock, it does that while the others
 * match.
 */
#include "report/merge/assembly.h"

#include "base/progress.h"
#include "base/scratch.h"
#include "common/choice.h"
#include "report/merge/absences.h"
#include "report/merge/buckets.h"
#include "report/merge/digest.h"
#include "report/merge/sharding.h"

enum {
	/* Their sides mostly fit in a pairing's memory. The buckets decide the order of the
	 * messages, so their number follows from what is the same in a log and in its rank file. */
	EVENTS_A_BUCKET = 240 * 1000,
	/* Appending a shard's row takes nearly half as long as making it, so fewer would gain
	 * nothing. */
	LEAST_COPYING_THREADS = 4,
};

/* One writer takes some minutes for this. */
#define MAX_ONE_FILE_BYTES (INT64_C(32) << 30)

struct assembly {
	struct merge_inputs *inputs;
	const struct merge_request *request;
	struct work_pool *pool;
	struct round round;
	struct merge_item lead; /* stands for all shares */
	struct report_draft draft;
	bool is_sharded;
	bool pool_copies;
	bool is_copied;
};

static const char *work_file(struct assembly *assembly, enum work_kind kind, int number)
{
	return merge_work_file(assembly->pool, &assembly->round, kind, number);
}

static void remove_files(struct assembly *assembly, enum work_kind kind, int count)
{
	for (int number = 0; number < count; number++)
		scratch_remove(work_file(assembly, kind, number));
}

static void start_round(struct assembly *assembly, enum work_kind kind)
{
	struct round *round = &assembly->round;

	round->kind = kind;
	round->item_count = kind == WORK_MESSAGES ? round->bucket_count : round->share_count;
	merge_round_start(assembly->pool, round);
}

static int finish_round(struct assembly *assembly, const char *what)
{
	progress_step(what, assembly->round.item_count);
	return work_pool_finish(assembly->pool, &assembly->lead.bad_input);
}

static int write_clocks(struct assembly *assembly)
{
	assembly->round.fit++;
	return inputs_write_clocks(assembly->inputs,
				   work_file(assembly, WORK_CLOCKS, assembly->round.fit));
}

static int copy_and_show(void *loader, struct placed_input *input)
{
	progress_advance(1);
	return copy_input(loader, input);
}

static int append_work_files(struct assembly *assembly, enum work_kind kind, int count,
			     const char *what)
{
	struct loader *loader = loader_begin(assembly->draft.db);
	int result = 0;

	progress_step(what, count);
	for (int number = 0; result == 0 && number < count; number++) {
		const char *path = work_file(assembly, kind, number);

		result = copy_work_file(loader, path);
		scratch_remove(path);
		progress_advance(1);
	}
	return loader_finish(loader, result);
}

static int copy_inputs(struct assembly *assembly)
{
	sqlite3 *db = assembly->draft.db;

	assembly->is_copied = true;
	if (copy_part(db, work_file(assembly, WORK_MANIFEST, 0), NULL) < 0)
		return -1;
	if (assembly->pool_copies) {
		start_round(assembly, WORK_SHARD);

		int result = finish_round(assembly, "merging");

		if (result == 0 && assembly->is_sharded)
			return sharding_copy_small_tables(&assembly->lead, db);
		return result
			       ?: append_work_files(assembly, WORK_SHARD,
						    assembly->round.share_count, "storing events");
	}
	progress_step("merging", assembly->round.input_count);

	struct loader *loader = loader_begin(db);

	return loader_finish(loader, manifest_visit(&assembly->lead, copy_and_show, loader));
}

static int identify_comms(struct assembly *assembly)
{
	start_round(assembly, WORK_DIGEST);
	return finish_round(assembly, "identifying communicators")
		       ?: digest_join(&assembly->lead, work_file(assembly, WORK_COMMS, 0));
}

static int match_messages(struct assembly *assembly)
{
	struct round *round = &assembly->round;
	int result = 0;

	start_round(assembly, WORK_SIDES);
	if (!round->has_several_clocks && !assembly->pool_copies)
		result = copy_inputs(assembly);
	result = result ?: finish_round(assembly, "reading messages");
	if (result < 0 || buckets_count(&assembly->lead, round->bucket_sides) < 0)
		return result ?: -1;
	for (int bucket = 0; bucket < round->bucket_count; bucket++)
		work_file(assembly, WORK_TRIPS, bucket);
	start_round(assembly, WORK_MESSAGES);
	result = finish_round(assembly, "matching messages");
	remove_files(assembly, WORK_SIDES, round->share_count);
	return result;
}

static int tighten_clocks(struct assembly *assembly)
{
	struct alignment *alignment = assembly->inputs->alignment;

	if (!assembly->round.has_several_clocks)
		return 0;
	progress_step("fitting the clocks", 0);

	AUTO_CLOSE sqlite3 *digest = report_open_part(work_file(assembly, WORK_COMMS, 0));

	if (!digest || report_add_temporary_views(digest) < 0 ||
	    buckets_replay(&assembly->lead, alignment) < 0)
		return -1;

	int moved = alignment_tighten(alignment, digest);

	return moved <= 0 ? moved : buckets_replay(&assembly->lead, alignment) ?: write_clocks(assembly);
}

static int add_messages(struct assembly *assembly)
{
	sqlite3 *db = assembly->draft.db;
	int result =
		digest_copy_comms(&assembly->lead, db) ?: buckets_diagnose(&assembly->lead, db);

	if (result < 0 || assembly->is_sharded)
		return result;
	return append_work_files(assembly, WORK_MESSAGES, assembly->round.bucket_count,
				 "storing messages");
}

static int list_inputs(sqlite3 *db, const struct merge_inputs *inputs)
{
	vector_for_each(input, &inputs->files) {
		if (database_run(db, "INSERT INTO _inputs VALUES (%Q, %lld)",
				 base_name(input->path), (long long)input->bytes) < 0 ||
		    (input->problem &&
		     diagnose_merge(db, DIAGNOSTIC(SEVERITY_ERROR, "damaged-file"),
				    "a file was left out: %s", input->problem) < 0))
			return -1;
	}
	return database_run(db, "INSERT INTO _run (run_id, version) VALUES (%Q, %Q)",
			    inputs->run_id, TRACE_VERSION);
}

static int fill_draft(struct assembly *assembly)
{
	struct merge_inputs *inputs = assembly->inputs;
	sqlite3 *db = assembly->draft.db;
	int result = list_inputs(db, inputs) ?: write_clocks(assembly);

	if (result == 0 && inputs->has_mpi)
		result = identify_comms(assembly) ?: match_messages(assembly) ?: tighten_clocks(assembly);
	if (result == 0 && !assembly->is_copied)
		result = copy_inputs(assembly);
	if (result == 0 && inputs->has_mpi)
		result = add_messages(assembly);
	return result ?: diagnose_absences(db, assembly->request->folder)
			 ?: alignment_store(inputs->alignment, db);
}

int assemble(struct merge_inputs *inputs, const struct merge_request *request,
	     struct work_pool *pool, int attempt)
{
	int64_t bytes = inputs->report_bytes;
	struct assembly assembly = {
		.inputs = inputs,
		.request = request,
		.pool = pool,
		.round = {.attempt = attempt,
			  .input_count = (int)inputs->files.count,
			  .share_count = inputs->share_count,
			  .bucket_count = inputs->has_mpi
						  ? (int)MIN(inputs->events / EVENTS_A_BUCKET + 1,
							     MAX_WORK_ITEMS)
						  : 0,
			  .has_several_clocks = alignment_has_several_clocks(inputs->alignment)},
		.lead = {work_pool_folder(pool), &assembly.round, ALL_SHARES, 0},
		.is_sharded = request->shards == SHARDS_ALWAYS ||
			      (request->shards == SHARDS_IF_LARGE && bytes > MAX_ONE_FILE_BYTES),
	};

	assembly.pool_copies =
		assembly.is_sharded ||
		MIN(work_pool_threads(pool), inputs->share_count) >= LEAST_COPYING_THREADS;

	int result = report_begin(&assembly.draft, request->output, bytes) ?: fill_draft(&assembly);

	if (result == BAD_INPUT)
		input_mark_damaged(&inputs->files.items[assembly.lead.bad_input]);
	work_pool_stop(pool);
	if (result == 0 && assembly.is_sharded)
		return sharding_commit(&assembly.lead, &assembly.draft, request->output);
	result = report_finish(&assembly.draft, request->output, result);
	if (result == 0)
		sharding_remove(request->output);
	return result;
}
