#include "report/merge/crew.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "common/hash.h"
#include "common/ticks.h"

#define NOTICE_FILE "round"
#define HELPERS_FOLDER "helpers"

enum {
	/* A thread takes up to 30 MiB. */
	MAX_THREADS = 16,
	MAX_CORES = 8192,
	POLL_US = 20 * 1000,
	POLLS_PER_S = 1000 * 1000 / POLL_US,
	/* How long the leader waits for the other tasks to come, and at least for their pieces. */
	ARRIVAL_POLLS = 3 * POLLS_PER_S,
	LEAST_PATIENCE_S = 5,
	/* A helper takes the leader for dead after this long without a pulse. */
	SILENT_POLLS = 60 * POLLS_PER_S,
};

/* It is rewritten in place, since NFS shows a file's new content sooner than a new file. */
struct notice {
	uint64_t leader; /* tells this merge from the next of the same job */
	uint64_t pulse;
	uint64_t round_count;
	struct round round;
	uint64_t check;
};

struct crew {
	const char *folder;
	struct crew_size size;
	struct notice notice; /* the leader changes it under the lock, while no worker runs */
	pthread_mutex_t lock;
	pthread_t pulser;
	atomic_bool has_pulser;

	VECTOR(pthread_t) workers;
	atomic_int next_piece;
	int64_t round_start_ns;

	int all_pieces;
	atomic_int own_pieces;
};

static int usable_cores(void)
{
	cpu_set_t cores[MAX_CORES / CPU_SETSIZE];

	return sched_getaffinity(0, sizeof(cores), cores) == 0 ? CPU_COUNT_S(sizeof(cores), cores)
							       : 1;
}

static char *path_in(const struct crew *crew, const char *name)
{
	return format_text("%s/%s", crew->folder, name);
}

/* A build of another version finds every notice torn, and so never helps. */
static uint64_t check_of(const struct notice *notice)
{
	return hash_bytes(hash_bytes(0, TRACE_VERSION, sizeof(TRACE_VERSION)), notice,
			  offsetof(struct notice, check));
}

/* If this fails, the leader does all the work. */
static void post_notice(struct crew *crew)
{
	AUTO_FREE char *path = path_in(crew, NOTICE_FILE);

	pthread_mutex_lock(&crew->lock);

	int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

	crew->notice.pulse++;
	crew->notice.check = check_of(&crew->notice);
	if (file >= 0) {
		write_at(file, &crew->notice, sizeof(crew->notice), 0);
		close(file);
	}
	pthread_mutex_unlock(&crew->lock);
}

static bool read_notice(const struct crew *crew, struct notice *notice)
{
	AUTO_FREE char *path = path_in(crew, NOTICE_FILE);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	bool is_whole = file >= 0 && read_at(file, notice, sizeof(*notice), 0) &&
			notice->check == check_of(notice);

	if (file >= 0)
		close(file);
	return is_whole;
}

/* Opening the folder makes NFS look again for files that were not there before. */
static bool folder_exists(const struct crew *crew)
{
	int folder = open(crew->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder >= 0 && close(folder) == 0;
}

static void *keep_pulsing(void *context)
{
	struct crew *crew = context;

	scratch_hold_signals(NULL);
	for (int polls = 1; crew->has_pulser; polls++) {
		usleep(POLL_US);
		if (polls % POLLS_PER_S == 0)
			post_notice(crew);
	}
	return NULL;
}

static struct piece piece_of(struct crew *crew, int number)
{
	return (struct piece){crew->folder, &crew->notice.round, number, 0};
}

static int make(const struct crew *crew, struct piece *piece)
{
	return crew->size.make ? crew->size.make(crew->size.context, piece) : piece_make(piece);
}

static char *claim_name(const struct round *round, int number)
{
	AUTO_FREE char *name = work_name(round, round->kind, number);

	return format_text("%s.claim", name);
}

/* Returns false when no piece is left. One that fails is left for the leader to find the cause. */
static bool try_next_piece(struct crew *crew)
{
	struct piece piece = piece_of(crew, crew->next_piece++);

	if (piece.number >= piece.round->piece_count)
		return false;

	AUTO_FREE char *name = claim_name(piece.round, piece.number);
	AUTO_FREE char *claim = path_in(crew, name);

	if (crew->size.launch && !create_file(claim, "", 0))
		return true;
	if (make(crew, &piece) == 0)
		crew->own_pieces++;
	else
		unlink(claim);
	return true;
}

static void *keep_working(void *crew)
{
	while (try_next_piece(crew))
		;
	return NULL;
}

static void start_workers(struct crew *crew)
{
	crew->next_piece = 0;
	for (int count = MIN(crew->size.threads - 1, crew->notice.round.piece_count); count;
	     count--)
		if (pthread_create(vector_push(&crew->workers), NULL, keep_working, crew) != 0)
			crew->workers.count--;
}

static void join_workers(struct crew *crew)
{
	vector_for_each(worker, &crew->workers)
		pthread_join(*worker, NULL);
	crew->workers.count = 0;
}

static bool sign_in(const struct crew *crew)
{
	AUTO_FREE char *beside = path_in(crew, HELPERS_FOLDER "/");
	AUTO_FREE char *mark = format_text("%sname", beside);
	AUTO_FREE char *own = scratch_name(mark);

	return create_file(own, "", 0);
}

static int help(struct crew *crew)
{
	struct notice *known = &crew->notice;
	struct notice latest;

	for (int silent = 0; folder_exists(crew); silent++) {
		if (silent == SILENT_POLLS)
			return fail(
				"the task that leads the merge has stopped; merge again, and remove %s",
				crew->folder);
		if (!read_notice(crew, &latest) ||
		    (latest.leader == known->leader && latest.pulse == known->pulse)) {
			usleep(POLL_US);
			continue;
		}
		if (!known->leader)
			sign_in(crew);
		else if (latest.leader != known->leader)
			break;

		bool is_new = latest.round_count != known->round_count;

		*known = latest;
		silent = 0;
		if (is_new) {
			start_workers(crew);
			keep_working(crew);
			join_workers(crew);
		}
	}
	return 0;
}

static int count_tasks(const struct crew *crew)
{
	AUTO_FREE char *folder = path_in(crew, HELPERS_FOLDER);
	text_list helpers = list_folder(folder);
	int count = (int)helpers.count + 1;

	text_list_free(&helpers);
	return count;
}

/* A task that came only after a short merge would make it all over again. */
static void await_helpers(struct crew *crew)
{
	mkdir(scratch_within(crew->folder, HELPERS_FOLDER), 0777);
	scratch_within(crew->folder, NOTICE_FILE);
	crew->notice.leader = hash_word((uint64_t)getpid(), (uint64_t)host_ns()) | 1;
	post_notice(crew);
	crew->has_pulser = true;
	if (pthread_create(&crew->pulser, NULL, keep_pulsing, crew) != 0)
		crew->has_pulser = false;
	for (int polls = 0; polls < ARRIVAL_POLLS && count_tasks(crew) != crew->size.tasks; polls++)
		usleep(POLL_US);
}

static char *agreed_name(const char *output, const char *launch)
{
	const char *slash = strrchr(output, '/');
	const char *name = slash ? slash + 1 : output;

	return scratch_agreed_name(
		hash_bytes(hash_bytes(0, launch, strlen(launch)), name, strlen(name)));
}

int crew_gather(struct crew **made, const char *output, struct crew_size size)
{
	struct crew *crew = allocate(1, sizeof(*crew));
	AUTO_FREE char *beside = folder_of(output);
	AUTO_FREE char *name = size.launch ? agreed_name(output, size.launch) : NULL;
	AUTO_FREE char *shared = name ? format_text("%s/%s", beside, name) : NULL;
	int result = 1;

	size.threads = size.threads ?: MIN(usable_cores(), MAX_THREADS);
	crew->size = size;
	crew->folder = shared ?: scratch_beside(output);
	pthread_mutex_init(&crew->lock, NULL);
	if (mkdir(crew->folder, 0777) != 0)
		result =
			shared && errno == EEXIST
				? help(crew)
				: fail("cannot write %s: %m; use `trace merge` with -o in another folder",
				       output);
	if (result <= 0) {
		free(crew->workers.items);
		free(crew);
		return result;
	}
	if (shared) {
		crew->folder = scratch_within(beside, name);
		await_helpers(crew);
	}
	*made = crew;
	return 1;
}

/* Under another name first, so that it goes all at once. */
void crew_dismiss(struct crew *crew)
{
	AUTO_FREE char *doomed = scratch_name(crew->folder);

	crew_stop(crew);
	if (atomic_exchange(&crew->has_pulser, false))
		pthread_join(crew->pulser, NULL);
	remove_tree(rename(crew->folder, doomed) == 0 ? doomed : crew->folder);
	free(crew->workers.items);
	free(crew);
}

const char *crew_folder(const struct crew *crew)
{
	return crew->folder;
}

int crew_threads(const struct crew *crew)
{
	return crew->size.threads * (crew->size.launch ? count_tasks(crew) : 1);
}

const char *crew_file(struct crew *crew, const struct round *round, enum work_kind kind, int number)
{
	AUTO_FREE char *name = work_name(round, kind, number);

	return scratch_within(crew->folder, name);
}

void crew_start(struct crew *crew, const struct round *round)
{
	pthread_mutex_lock(&crew->lock);
	crew->notice.round = *round;
	crew->notice.round_count++;
	pthread_mutex_unlock(&crew->lock);
	for (int number = 0; number < round->piece_count; number++) {
		AUTO_FREE char *claim = claim_name(round, number);

		crew_file(crew, round, round->kind, number);
		scratch_within(crew->folder, claim);
	}
	if (crew->size.launch)
		post_notice(crew);
	crew->all_pieces += round->piece_count;
	crew->round_start_ns = host_ns();
	start_workers(crew);
}

static bool await_piece(const struct crew *crew, const struct piece *piece, int64_t deadline_ns)
{
	AUTO_FREE char *path = work_path(piece, piece->round->kind, piece->number);
	AUTO_FREE char *name = claim_name(piece->round, piece->number);
	AUTO_FREE char *claim = path_in(crew, name);

	while (!path_exists(path)) {
		if (!folder_exists(crew) || !path_exists(claim) || host_ns() > deadline_ns)
			return false;
		usleep(POLL_US);
	}
	return true;
}

int crew_finish(struct crew *crew, int *bad_input)
{
	for (int shown = 0, next; try_next_piece(crew); shown = next)
		progress_advance((next = crew->next_piece) - shown);
	join_workers(crew);

	int64_t now_ns = host_ns();
	int64_t deadline_ns =
		now_ns + MAX(now_ns - crew->round_start_ns, LEAST_PATIENCE_S * NS_PER_S);

	for (int number = 0; number < crew->notice.round.piece_count; number++) {
		struct piece piece = piece_of(crew, number);

		if (await_piece(crew, &piece, deadline_ns))
			continue;

		int result = make(crew, &piece);

		*bad_input = piece.bad_input;
		if (result < 0)
			return result;
		crew->own_pieces++;
	}
	return 0;
}

void crew_stop(struct crew *crew)
{
	crew->next_piece = MAX_PIECES;
	join_workers(crew);
}

void crew_tell(const struct crew *crew, const char *deed)
{
	int tasks = crew->size.launch ? count_tasks(crew) : 1;

	if (tasks > 1)
		say("%d tasks %s; the first did %d of the %d pieces that can be shared", tasks,
		    deed, crew->own_pieces, crew->all_pieces);
}
