#include "display/index/rank_times.h"

#include "display/index/lane.h"

enum {
	SPANS_READ_AT_ONCE = 16 * BLOCK_EVENTS,
};

struct rank_writer {
	sqlite3_stmt *insert;
	size_t rank_id;
	struct lane_writer *lanes[RANK_LANES];
	int64_t lengths[RANK_LANES];
	enum rank_lane lane; /* in hand */
	int result;

	/* The lane of CUDA calls is read back, a part at a time, beside that of MPI. */
	struct lane_reader *reader;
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
					 ?: lane_read(writer->reader, &part, 0,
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

/* Returns the rank's `lanes`, or -1. */
static int write_lanes(struct rank_writer *writer, const struct tracks *tracks)
{
	static const struct {
		enum rank_lane lane;
		enum busy_kind kind;
	} order[] = {{RANK_GPU_BUSY, BUSY_GPU}, {RANK_IN_CUDA, BUSY_CUDA}, {RANK_IN_MPI, BUSY_MPI}};
	uint32_t group =
		(uint32_t)(tracks->ranks.items[writer->rank_id] - tracks->model.ranks.items);
	int result = 0;
	int lanes = 0;

	for (size_t index = 0; result == 0 && index < COUNT_OF(order); index++) {
		writer->lane = order[index].lane;
		result = busy_walk(&tracks->busy, group, order[index].kind, take_span, writer);
		result |= lane_writer_finish(writer->lanes[writer->lane]);
	}
	result |= lane_writer_finish(writer->lanes[RANK_IN_BOTH]);
	free(writer->cuda.items);
	for (int lane = 0; lane < RANK_LANES; lane++)
		lanes |= (writer->lengths[lane] > 0) << lane;
	return result < 0 || writer->result < 0 ? -1 : lanes;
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

int rank_times_build(const struct tracks *tracks, const char *schema, sqlite3_stmt *insert)
{
	struct lane_reader reader = {.db = tracks->db, .schema = schema};
	int result = database_run(
		tracks->db,
		"CREATE TABLE %s.view_ranks (rank_id INTEGER PRIMARY KEY, step, rank, program, host,"
		" start, end, recorded_ns, lanes, UNIQUE (step, rank));"
		"CREATE TABLE %s.view_recorded (rank_id, start, end)",
		schema, schema);

	for (size_t rank_id = 0; result == 0 && rank_id < tracks->ranks.count; rank_id++) {
		struct rank_writer writer = {
			.insert = insert, .rank_id = rank_id, .reader = &reader};
		int lanes = write_lanes(&writer, tracks);

		result = lanes < 0 ? -1 : add_rank(tracks, rank_id, lanes);
	}
	lane_reader_free(&reader);
	return result;
}
