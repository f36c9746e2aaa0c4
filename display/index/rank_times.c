#include "display/index/rank_times.h"

#include "display/index/lane.h"

enum {
	SPANS_READ_AT_ONCE = 16 * BLOCK_EVENTS,
};

struct rank_writer {
	const struct tracks *tracks;
	sqlite3_stmt *insert;
	size_t rank_id;
	struct lane_writer *lanes[RANK_LANES];
	int64_t lengths[RANK_LANES];
	enum rank_lane lane; /* in hand */
	int result;

	/* If one thread makes all MPI calls, its track has them in order. That saves reading them
	 * again, which takes a tenth of the time of indexing. */
	bool has_one_mpi_thread;
	struct busy_walker mpi;

	/* The lane of CUDA calls is read back, a part at a time, beside that of MPI. */
	struct lane_reader reader;
	VECTOR(struct span) cuda;
	size_t next_cuda;
	int64_t cuda_read;
};

static void write_span(struct rank_writer *writer, enum rank_lane lane, struct span span)
{
	if (!writer->lengths[lane]++)
		writer->lanes[lane] =
			lane_writer_new(writer->insert, rank_lane_id(writer->rank_id, lane));
	writer->result =
		writer->result
			?: lane_write(writer->lanes[lane],
				      (struct piece){.start = span.start, .end = span.end});
}

static int keep_cuda_span(void *context, const struct piece *piece)
{
	*vector_push(&((struct rank_writer *)context)->cuda) =
		(struct span){piece->start, piece->end};
	return 0;
}

/* NULL after the last. */
static const struct span *next_cuda_span(struct rank_writer *writer)
{
	if (writer->next_cuda == writer->cuda.count &&
	    writer->cuda_read < writer->lengths[RANK_IN_CUDA]) {
		struct lane_section part = {.lane = rank_lane_id(writer->rank_id, RANK_IN_CUDA),
					    .first = writer->cuda_read,
					    .last = writer->cuda_read + SPANS_READ_AT_ONCE};

		writer->cuda_read = part.last;
		writer->next_cuda = writer->cuda.count = 0;
		writer->result = writer->result
					 ?: lane_read(&writer->reader, &part, 0,
						      (struct piece_sink){keep_cuda_span, writer});
	}
	return writer->next_cuda < writer->cuda.count ? &writer->cuda.items[writer->next_cuda]
						      : NULL;
}

static void take_span(void *state, struct span span)
{
	struct rank_writer *writer = state;
	const struct span *cuda;

	write_span(writer, writer->lane, span);
	for (; writer->lane == RANK_IN_MPI && (cuda = next_cuda_span(writer));
	     writer->next_cuda++) {
		if (span_overlap(*cuda, span))
			write_span(writer, RANK_IN_BOTH, span_common(*cuda, span));
		if (cuda->end > span.end)
			break;
	}
}

static void walk_busy(struct rank_writer *writer, enum busy_kind kind)
{
	if (busy_walk(writer->mpi.busy, writer->mpi.group, kind, take_span, writer) < 0)
		writer->result = -1;
}

static void end_lane(struct rank_writer *writer, enum rank_lane lane)
{
	writer->result |= lane_writer_finish(writer->lanes[lane]);
}

int rank_times_create(sqlite3 *db, const char *schema)
{
	return database_run(
		db,
		"CREATE TABLE %s.view_ranks (rank_id INTEGER PRIMARY KEY, step, rank, program, host,"
		" start, end, recorded_ns, lanes, UNIQUE (step, rank));"
		"CREATE TABLE %s.view_recorded (rank_id, start, end)",
		schema, schema);
}

struct rank_writer *rank_writer_new(const struct tracks *tracks, size_t rank_id, const char *schema,
				    sqlite3_stmt *insert)
{
	struct rank_writer *writer = allocate(1, sizeof(*writer));
	const struct model *model = &tracks->model;
	uint32_t rank = (uint32_t)(tracks->ranks.items[rank_id] - model->ranks.items);
	const struct thread *threads = model->threads.items;
	int mpi_threads = 0;

	for (size_t thread = COUNT_LEADING(index, model->threads.count, threads[index].rank < rank);
	     thread < model->threads.count && threads[thread].rank == rank; thread++)
		mpi_threads += threads[thread].mpi_count > 0;
	*writer = (struct rank_writer){
		.tracks = tracks,
		.insert = insert,
		.rank_id = rank_id,
		.has_one_mpi_thread = mpi_threads == 1,
		.mpi = {&tracks->busy, rank, BUSY_MPI, ALL_TIME.start, take_span, writer},
		.reader = {.db = tracks->db, .schema = schema}};
	writer->lane = RANK_GPU_BUSY;
	walk_busy(writer, BUSY_GPU);
	end_lane(writer, RANK_GPU_BUSY);
	writer->lane = RANK_IN_CUDA;
	walk_busy(writer, BUSY_CUDA);
	end_lane(writer, RANK_IN_CUDA);
	writer->lane = RANK_IN_MPI;
	if (!writer->has_one_mpi_thread)
		walk_busy(writer, BUSY_MPI);
	return writer;
}

void rank_writer_see(struct rank_writer *writer, uint32_t thread, const struct walked_event *event)
{
	if (writer->has_one_mpi_thread)
		busy_walk_event(&writer->mpi,
				&(struct scanned_event){.thread = thread,
							.role = event->role,
							.calls = event->count,
							.span = {event->start, event->end}});
}

static int add_rank(const struct tracks *tracks, size_t rank_id, int lanes)
{
	const struct rank *rank = tracks->ranks.items[rank_id];
	int result = database_run(
		tracks->db,
		"INSERT INTO view_ranks VALUES (%lld, %lld, %lld, %Q, %Q, %lld, %lld, %lld, %d)",
		(long long)rank_id, (long long)rank->step, (long long)rank->number, rank->program,
		tracks_host(tracks, rank), (long long)rank->life.start, (long long)rank->life.end,
		(long long)span_set_ns(&rank->recorded, ALL_TIME), lanes);

	vector_for_each(span, &rank->recorded)
		result = result
				 ?: database_run(
					    tracks->db,
					    "INSERT INTO view_recorded VALUES (%lld, %lld, %lld)",
					    (long long)rank_id, (long long)span->start,
					    (long long)span->end);
	return result;
}

int rank_writer_finish(struct rank_writer *writer)
{
	int lanes = 0;

	end_lane(writer, RANK_IN_MPI);
	end_lane(writer, RANK_IN_BOTH);
	for (int lane = 0; lane < RANK_LANES; lane++)
		lanes |= (writer->lengths[lane] > 0) << lane;

	int result = writer->result ?: add_rank(writer->tracks, writer->rank_id, lanes);

	lane_reader_free(&writer->reader);
	free(writer->cuda.items);
	free(writer);
	return result;
}
