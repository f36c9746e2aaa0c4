/* Writes the folder of a run that never ran, through the product's own packer and converter.
 *
 * The ranks form a ring, eight to a host. In each step a rank computes, exchanges halos with four
 * neighbours and joins a reduction. Rank 1 computes longer. Each host's clock has an offset and a
 * drift, and is probed over a slower network than the messages take. By the true clock, the range
 * `step` begins at the same instant on every rank. The same arguments give the same files.
 *
 * On request, rank 0's task also has many short threads, short processes or ranges with numbered
 * names. They follow each other, from the end of MPI_Init.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "cli/arguments.h"
#include "common/mpi_codes.h"
#include "common/sources.h"
#include "common/ticks.h"
#include "records.h"
#include "report/clock/domain.h"
#include "report/convert/convert.h"
#include "report/log/packer.h"
#include "report/merge/messages.h"
#include "report/store/run_folder.h"

enum {
	RANKS_A_HOST = 8,
	NEIGHBOURS = 4,
	EVENTS_A_STEP = 2 * NEIGHBOURS + 5,
	SLOW_RANK = 1,
	HALO_BYTES = 8192,

	INIT_NS = 50 * 1000 * 1000,
	STEP_NS = 500 * 1000,
	COMPUTE_NS = 300 * 1000,
	COMPUTE_NOISE_NS = 50 * 1000,
	SLOW_RANK_NS = 120 * 1000,
	CALL_NS = 600,
	LATENCY_NS = 1500,
	PROBE_LATENCY_NS = 10 * 1000,
	TICKS_PER_NS = 3,

	SHORT_RANGE_NS = 100,
	RANGES_A_THREAD = 10,
	SHORT_THREAD_NS = (RANGES_A_THREAD + 1) * 2 * SHORT_RANGE_NS,

	IMAGE = 1,
	STREAM = 1,
	PID = 1000,
	FIRST_SHORT_TID = 1000 * 1000,
	SHORT_TIDS = 32768, /* then they recur, as under Linux's default pid_max */
};

enum text_id {
	INIT = 1,
	FINALIZE,
	IRECV,
	ISEND,
	WAITALL,
	ALLREDUCE,
	STEP,
	COMPUTE,
	HALO,
	TEXTS
};

static const char *const texts[TEXTS] = {
	NULL,	       "MPI_Init",	"MPI_Finalize", "MPI_Irecv", "MPI_Isend",
	"MPI_Waitall", "MPI_Allreduce", "step",		"compute",   "halo",
};

/* A neighbour's opposite is the one whose index differs in the last bit. */
static const int strides[NEIGHBOURS] = {1, -1, RANKS_A_HOST, -RANKS_A_HOST};

struct run {
	char *folder;
	struct plan plan;
	int64_t ranks;
	int64_t events;
	int64_t threads;
	int64_t processes;
	int64_t ranges;
	int64_t names;
	int64_t parts;
	int64_t part;
	bool leaves_logs;
};

struct rank {
	const struct run *run;
	int64_t number;
	int64_t host;
	struct packer *packer;
	uint32_t stream; /* the one being written */
	uint64_t serial;
};

static int64_t noise(int64_t first, int64_t second, int64_t limit)
{
	return (int64_t)((hash_word(hash_word(1, (uint64_t)first), (uint64_t)second) >> 20) %
			 (uint64_t)limit);
}

static int64_t clock_of(int64_t host, int64_t true_ns)
{
	int64_t drift_ppm = noise(host, -1, 41) - 20;

	return (1 + noise(host, -2, 100000)) * NS_PER_S + true_ns + true_ns * drift_ppm / 1000000;
}

static uint64_t ticks_at(const struct rank *rank, int64_t true_ns)
{
	return (uint64_t)clock_of(rank->host, true_ns) * TICKS_PER_NS;
}

static void add_fact(struct rank *rank, uint32_t stream, uint32_t image, int64_t true_ns,
		     struct fact fact)
{
	uint64_t record[RECORD_MAX_WORDS];

	fact_pack(record, fact_words(fact, RECORD_MAX_WORDS), fact, image, ticks_at(rank, true_ns));
	packer_add(rank->packer, stream, stream ? rank->serial : 0, *record, record);
}

/* Returns the serial number of the latest event. */
static uint64_t add_record(struct rank *rank, uint32_t tag, uint32_t subject, const uint64_t *words,
			   uint32_t count)
{
	packer_add(rank->packer, rank->stream, rank->serial, record_header(tag, count, subject),
		   words);
	return rank->serial += !!(tag & RECORD_OPENS);
}

/* The last arguments are the words after the header. */
#define ADD(rank, tag, subject, ...)                                                               \
	add_record(rank, tag, subject, (uint64_t[]){0, __VA_ARGS__},                               \
		   COUNT_OF(((uint64_t[]){0, __VA_ARGS__})))

static void end_event(struct rank *rank, uint64_t serial, int64_t true_ns)
{
	ADD(rank, TAG_END, (uint32_t)(rank->serial - serial), ticks_at(rank, true_ns));
}

static void add_text(struct rank *rank, uint32_t id, const char *text)
{
	uint64_t words[4] = {0, strlen(text)};

	assert(words[1] < 2 * sizeof(*words));
	memcpy(words + 2, text, words[1]);
	add_record(rank, TAG_TEXT, id, words, COUNT_OF(words));
}

static int64_t neighbour(const struct rank *rank, int index)
{
	return (rank->number + strides[index] + RANKS_A_HOST * rank->run->ranks) % rank->run->ranks;
}

static int64_t computed_ns(int64_t rank, int64_t step)
{
	return INIT_NS + step * STEP_NS + COMPUTE_NS + noise(rank, step, COMPUTE_NOISE_NS) +
	       (rank == SLOW_RANK ? SLOW_RANK_NS : 0);
}

/* The receives are posted first, and then the sends. */
static int64_t posted_ns(int64_t rank, int64_t step, int64_t call)
{
	return computed_ns(rank, step) + (call + 1) * CALL_NS + noise(rank + call, ~step, 100);
}

/* Returns when the exchange ends. */
static int64_t add_exchange(struct rank *rank, int64_t step)
{
	uint64_t first = rank->serial + 1;
	int64_t wait_ns = posted_ns(rank->number, step, 2L * NEIGHBOURS);
	int64_t done_ns = wait_ns + CALL_NS;

	for (int call = 0; call < 2 * NEIGHBOURS; call++) {
		int index = call % NEIGHBOURS;
		int64_t peer = neighbour(rank, index);
		int64_t start_ns = posted_ns(rank->number, step, call);

		if (call < NEIGHBOURS)
			ADD(rank, TAG_MPI_RECEIVE, IRECV, ticks_at(rank, start_ns), COMM_WORLD,
			    peer, index ^ 1, HALO_BYTES, step, RECEIVE_IMMEDIATE);
		else
			ADD(rank, TAG_MPI_ISEND, ISEND, ticks_at(rank, start_ns), COMM_WORLD, peer,
			    index, HALO_BYTES, step);
		end_event(rank, rank->serial, start_ns + CALL_NS / 2 + noise(start_ns, 0, 150));
		done_ns =
			MAX(done_ns, posted_ns(peer, step, NEIGHBOURS + (index ^ 1)) + LATENCY_NS);
	}
	ADD(rank, TAG_MPI_CALL, WAITALL, ticks_at(rank, wait_ns));
	for (uint64_t request = first; request < rank->serial; request++)
		ADD(rank, TAG_MPI_COMPLETED, 0, event_ref_make(STREAM, request), 0);
	end_event(rank, rank->serial, done_ns);
	return done_ns;
}

static void add_step(struct rank *rank, int64_t step)
{
	int64_t start_ns = INIT_NS + step * STEP_NS;
	int64_t halo_ns = computed_ns(rank->number, step);
	int64_t end_ns = start_ns + STEP_NS - CALL_NS - noise(step, rank->number, LATENCY_NS);
	uint64_t whole = ADD(rank, TAG_NVTX_PLAIN_PUSH, STEP, ticks_at(rank, start_ns));

	ADD(rank, TAG_NVTX_PLAIN_PUSH, COMPUTE, ticks_at(rank, start_ns + 50));
	end_event(rank, rank->serial, halo_ns - 50);

	uint64_t halo = ADD(rank, TAG_NVTX_PLAIN_PUSH, HALO, ticks_at(rank, halo_ns));
	int64_t done_ns = add_exchange(rank, step);

	end_event(rank, halo, done_ns + 50);
	ADD(rank, TAG_MPI_COLLECTIVE, ALLREDUCE, ticks_at(rank, done_ns + CALL_NS), COMM_WORLD,
	    step, (uint64_t)RECORD_NULL, sizeof(double), sizeof(double));
	end_event(rank, rank->serial, end_ns);
	end_event(rank, whole, end_ns + 50);
}

static void add_thread(struct rank *rank, int64_t steps)
{
	int64_t end_ns = INIT_NS + steps * STEP_NS;

	add_fact(rank, STREAM, IMAGE, 0, FACT_THREAD(.tid = PID + rank->number, .name = "model"));
	for (uint32_t id = INIT; id < TEXTS; id++)
		add_text(rank, id, texts[id]);
	ADD(rank, TAG_MPI_CALL, INIT, ticks_at(rank, CALL_NS));
	end_event(rank, rank->serial, INIT_NS - CALL_NS);
	for (int64_t step = 0; step < steps; step++)
		add_step(rank, step);
	ADD(rank, TAG_MPI_CALL, FINALIZE, ticks_at(rank, end_ns));
	end_event(rank, rank->serial, end_ns + STEP_NS);
}

/* Ends the stream that is being written, and begins the next. */
static void end_stream(struct rank *rank, int64_t true_ns)
{
	add_fact(
		rank, TASK_STREAM, 0, true_ns,
		FACT_STREAM_TOTAL(.stream = rank->stream, .written_events = (int64_t)rank->serial));
	rank->stream++;
	rank->serial = 0;
}

static void add_short_range(struct rank *rank, uint32_t name, int64_t *now_ns)
{
	ADD(rank, TAG_NVTX_PLAIN_PUSH, name, ticks_at(rank, *now_ns));
	end_event(rank, rank->serial, *now_ns + SHORT_RANGE_NS);
	*now_ns += 2L * SHORT_RANGE_NS;
}

static void add_short_thread(struct rank *rank, uint32_t image, int64_t tid, int64_t *now_ns)
{
	add_fact(rank, rank->stream, image, *now_ns, FACT_THREAD(.tid = tid, .name = "worker"));
	add_text(rank, COMPUTE, texts[COMPUTE]);
	for (int range = 0; range < RANGES_A_THREAD; range++)
		add_short_range(rank, COMPUTE, now_ns);
	*now_ns += 2L * SHORT_RANGE_NS;
}

/* Each takes over the stream of the one before. */
static void add_short_threads(struct rank *rank, int64_t *now_ns)
{
	for (int64_t index = 0; index < rank->run->threads; index++)
		add_short_thread(rank, IMAGE, FIRST_SHORT_TID + index % SHORT_TIDS, now_ns);
	end_stream(rank, *now_ns);
}

static void add_short_process(struct rank *rank, int64_t index, int64_t *now_ns)
{
	uint32_t image = (uint32_t)(IMAGE + 1 + index);
	int64_t pid = FIRST_SHORT_TID + SHORT_TIDS + index;

	add_fact(rank, TASK_STREAM, image, *now_ns,
		 FACT_IMAGE_START(.pid = pid, .parent_pid = PID,
				  .start = (int64_t)ticks_at(rank, *now_ns), .program = "worker",
				  .sources = SOURCE_BIT(SOURCE_NVTX), .command = "./worker"));
	add_short_thread(rank, image, pid, now_ns);
	add_fact(rank, TASK_STREAM, image, *now_ns, FACT_IMAGE_END(.reason = IMAGE_EXITS));
	end_stream(rank, *now_ns);
}

/* Ranges of one name follow each other. */
static void add_named_ranges(struct rank *rank, int64_t *now_ns)
{
	int64_t named = -1;

	add_fact(rank, rank->stream, IMAGE, *now_ns, FACT_THREAD(.tid = PID - 1, .name = "namer"));
	for (int64_t index = 0; index < rank->run->ranges; index++) {
		int64_t number = index * rank->run->names / rank->run->ranges;
		uint32_t id = (uint32_t)(1 + number % (TEXT_IDS - 1));

		if (number != named) {
			AUTO_FREE char *name = format_text("step %lld", (long long)number);

			add_text(rank, id, name);
			named = number;
		}
		add_short_range(rank, id, now_ns);
	}
	end_stream(rank, *now_ns);
}

static int64_t extras_ns(const struct run *run)
{
	return (run->threads + run->processes) * SHORT_THREAD_NS + run->ranges * 2 * SHORT_RANGE_NS;
}

static void add_extras(struct rank *rank)
{
	int64_t now_ns = INIT_NS;

	if (rank->run->threads)
		add_short_threads(rank, &now_ns);
	for (int64_t index = 0; index < rank->run->processes; index++)
		add_short_process(rank, index, &now_ns);
	if (rank->run->ranges)
		add_named_ranges(rank, &now_ns);
	assert(now_ns == INIT_NS + extras_ns(rank->run));
}

static char *host_name(int64_t host)
{
	return format_text("node%05lld", (long long)host);
}

/* A host's first rank probes the first host. The way back is slower. */
static void add_clock_facts(struct rank *rank, int64_t true_ns)
{
	AUTO_FREE char *reference = host_name(0);
	int64_t arrived_ns = true_ns + PROBE_LATENCY_NS + noise(rank->host, true_ns, LATENCY_NS);

	add_fact(rank, TASK_STREAM, 0, true_ns,
		 FACT_CLOCK_PAIR(.host_ns = clock_of(rank->host, true_ns),
				 .wall_ns = INT64_C(1700000000) * NS_PER_S + true_ns +
					    noise(rank->host, -3, INIT_NS)));
	if (rank->host && rank->number % RANKS_A_HOST == 0)
		add_fact(rank, TASK_STREAM, IMAGE, true_ns,
			 FACT_CLOCK_PROBE(.peer = (int64_t)clock_domain_id(reference),
					  .sent_ns = clock_of(rank->host, true_ns),
					  .arrived_ns = clock_of(0, arrived_ns),
					  .answered_ns = clock_of(0, arrived_ns + CALL_NS),
					  .returned_ns = clock_of(
						  rank->host, arrived_ns + 2L * PROBE_LATENCY_NS)));
}

static void add_task(struct rank *rank, int64_t end_ns)
{
	AUTO_FREE char *host = host_name(rank->host);
	int64_t size = rank->run->ranks;
	const struct fact of_image[] = {
		FACT_IMAGE_START(.pid = PID + rank->number, .parent_pid = 1, .program = "model",
				 .sources = SOURCE_BIT(SOURCE_MPI) | SOURCE_BIT(SOURCE_NVTX),
				 .command = "./model"),
		FACT_RANK(.rank = rank->number, .size = size),
		FACT_MPI_GROUP(.members = 1, .stride = 1, .count = size),
		FACT_MPI_COMM(.parent = RECORD_NULL, .link = RECORD_NULL, .comm_rank = rank->number,
			      .size = size, .local_group = 1, .remote_group = RECORD_NULL,
			      .object = "communicator", .made_by = "MPI_Init"),
		FACT_MPI_NAME(.name = "MPI_COMM_WORLD"),
	};

	add_fact(rank, TASK_STREAM, 0, 0,
		 FACT_TASK(.run_id = rank->run->plan.run_id, .rank = rank->number,
			   .task_count = size, .host = host, .clock_domain = host,
			   .all_traced = true));
	for (size_t index = 0; index < COUNT_OF(of_image); index++)
		add_fact(rank, TASK_STREAM, IMAGE, 0, of_image[index]);
	for (int64_t ns = 0; ns < end_ns; ns += MIN(MAX(ns / 4, INIT_NS / 5), 2 * NS_PER_S))
		add_clock_facts(rank, ns);
	add_clock_facts(rank, end_ns);
	add_fact(rank, TASK_STREAM, IMAGE, end_ns, FACT_IMAGE_END(.reason = IMAGE_EXITS));
}

static int write_log(const struct run *run, int64_t number, const char *path)
{
	struct rank rank = {run, number, number / RANKS_A_HOST, packer_new(), STREAM, 0};
	int64_t steps = (run->events / run->ranks + EVENTS_A_STEP - 1) / EVENTS_A_STEP;
	int64_t end_ns = INIT_NS + (steps + 2) * STEP_NS + (number ? 0 : extras_ns(run));

	add_task(&rank, end_ns);
	add_thread(&rank, steps);
	end_stream(&rank, end_ns);
	if (number == 0)
		add_extras(&rank);
	add_fact(&rank, TASK_STREAM, 0, end_ns, (struct fact){.tag = TAG_TASK_END});
	packer_seal(rank.packer);

	int result = create_file(path, rank.packer->sealed.items, rank.packer->sealed.count)
			     ? 0
			     : fail("cannot write %s: %m", path);

	packer_free(rank.packer);
	return result;
}

static int write_rank(const struct run *run, int64_t number)
{
	AUTO_FREE char *stem = run_folder_stem(run->folder, 0, (int)number);
	AUTO_FREE char *log = format_text("%s" LOG_SUFFIX, stem);
	AUTO_FREE char *report = report_path_of_log(log);
	struct report_draft draft;

	if (write_log(run, number, log) < 0)
		return -1;
	if (run->leaves_logs)
		return 0;
	if (convert_log_file(log, 0, report, &draft) < 0 || messages_list_sides(draft.db) < 0 ||
	    report_commit(&draft, report, false) < 0)
		return -1;
	return unlink(log);
}

/* Another part may have made the folder. If nobody could, the first log tells why. */
static int write_run(struct run *run, const char *name)
{
	run->folder = format_text("%s" RANKS_SUFFIX, name);

	AUTO_FREE char *state = format_text("%s" RUN_STATE, run->folder);
	AUTO_FREE char *plan = format_text("%s" RUN_PLAN, run->folder);
	AUTO_FREE char *step = format_text("%s" RUN_STEP "0", run->folder);
	int result = 0;

	snprintf(run->plan.run_id, sizeof(run->plan.run_id), "generated %lld %lld",
		 (long long)run->ranks, (long long)run->events);
	mkdir(run->folder, 0777);
	mkdir(state, 0777);
	plan_create(plan, &run->plan);
	plan_create(step, &run->plan);
	for (int64_t number = run->part - 1; result == 0 && number < run->ranks;
	     number += run->parts)
		result = write_rank(run, number);
	free(run->folder);
	return result;
}

static int take_number(void *context, const char *value)
{
	struct run *run = context;
	const struct {
		const char *option;
		int64_t *number;
	} places[] = {
		{"ranks", &run->ranks},	    {"events", &run->events},
		{"threads", &run->threads}, {"processes", &run->processes},
		{"ranges", &run->ranges},   {"names", &run->names},
		{"parts", &run->parts},	    {"part", &run->part},
	};
	char *end;
	int64_t number = strtoll(value, &end, 10);

	if (*end || number < 1)
		return fail("'%s' is not a positive number", value);
	for (size_t index = 0; index < COUNT_OF(places); index++)
		if (strcmp(places[index].option, arguments_current_option()) == 0)
			*places[index].number = number;
	return 0;
}

static int take_logs(void *context, const char *value)
{
	((struct run *)context)->leaves_logs = switch_is_on(value);
	return 0;
}

int main(int argc, char *argv[])
{
	static const struct option_row rows[] = {
		{"ranks", 0, "N", take_number, "default 16"},
		{"events", 0, "N", take_number, "in all, at least; default 100000"},
		{"threads", 0, "N", take_number, "short ones in rank 0, of 10 ranges each"},
		{"processes", 0, "N", take_number, "short ones in rank 0's task, likewise"},
		{"ranges", 0, "N", take_number, "more in rank 0, with names such as `step 12`"},
		{"names", 0, "N", take_number, "of those ranges; default 1"},
		{"logs", 0, NULL, take_logs, "leave the logs, as --no-merge does"},
		{"parts", 0, "N", take_number, "share the ranks among N commands"},
		{"part", 0, "N", take_number, "which of those this is, from 1"},
	};
	static const struct command_syntax syntax = {
		.usage = "generate-run NAME [OPTIONS]",
		.examples = "  generate-run big --ranks 4096 --events 100000000",
		.options = rows,
		.option_count = COUNT_OF(rows),
	};
	struct run run = {.ranks = 16, .events = 100000, .names = 1, .parts = 1, .part = 1};
	int first = arguments_read(&syntax, argc, argv, &run);

	if (first >= 0 && first != argc - 1)
		first = fail("give one NAME");
	if (first >= 0 && write_run(&run, argv[first]) == 0)
		return 0;
	say("%s", failure_message());
	return 2;
}
