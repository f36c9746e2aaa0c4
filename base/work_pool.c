#include "base/work_pool.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "common/choice.h"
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
	/* How long the leader waits for the other tasks to come, and at least for their items. */
	ARRIVAL_POLLS = 3 * POLLS_PER_S,
	LEAST_PATIENCE_S = 5,
	/* A helper takes the leader for dead after this long without a heartbeat. */
	SILENT_POLLS = 60 * POLLS_PER_S,
};

/* It is rewritten in place, since NFS shows a file's new content sooner than a new file. */
struct notice {
	uint64_t leader; /* tells this pool from the next of the same job */
	uint64_t heartbeat;
	uint64_t round_count;
	char round_name[32];
	int item_count;
	_Alignas(max_align_t) char payload[MAX_WORK_PAYLOAD_BYTES];
	uint64_t check;
};

struct work_pool {
	const char *folder;
	struct pool_members members;
	work_function *work;
	void *context;
	struct notice notice; /* the leader changes it under the lock, while no worker runs */
	pthread_mutex_t lock;
	pthread_t heartbeat_thread;
	atomic_bool is_beating;

	VECTOR(pthread_t) workers;
	atomic_int next_item;
	int64_t round_start_ns;

	int all_items;
	atomic_int own_items;
};

static int usable_cores(void)
{
	cpu_set_t cores[MAX_CORES / CPU_SETSIZE];

	return sched_getaffinity(0, sizeof(cores), cores) == 0 ? CPU_COUNT_S(sizeof(cores), cores)
							       : 1;
}

static char *path_in(const struct work_pool *pool, const char *name)
{
	return format_text("%s/%s", pool->folder, name);
}

/* A build of another version finds every notice torn, and so never helps. */
static uint64_t check_of(const struct notice *notice)
{
	return hash_bytes(hash_bytes(0, TRACE_VERSION, sizeof(TRACE_VERSION)), notice,
			  offsetof(struct notice, check));
}

/* If this fails, the leader does all the work. */
static void post_notice(struct work_pool *pool)
{
	AUTO_FREE char *path = path_in(pool, NOTICE_FILE);

	pthread_mutex_lock(&pool->lock);

	int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

	pool->notice.heartbeat++;
	pool->notice.check = check_of(&pool->notice);
	if (file >= 0) {
		write_at(file, &pool->notice, sizeof(pool->notice), 0);
		close(file);
	}
	pthread_mutex_unlock(&pool->lock);
}

static bool read_notice(const struct work_pool *pool, struct notice *notice)
{
	AUTO_FREE char *path = path_in(pool, NOTICE_FILE);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	bool is_whole = file >= 0 && read_at(file, notice, sizeof(*notice), 0) &&
			notice->check == check_of(notice);

	if (file >= 0)
		close(file);
	return is_whole;
}

/* Opening the folder makes NFS look again for files that were not there before. */
static bool folder_exists(const struct work_pool *pool)
{
	int folder = open(pool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder >= 0 && close(folder) == 0;
}

static void *keep_beating(void *context)
{
	struct work_pool *pool = context;

	scratch_hold_signals(NULL);
	for (int polls = 1; pool->is_beating; polls++) {
		usleep(POLL_US);
		if (polls % POLLS_PER_S == 0)
			post_notice(pool);
	}
	return NULL;
}

char *work_item_path(const char *folder, const char *round_name, int number)
{
	return format_text("%s/%s-%d", folder, round_name, number);
}

static char *claim_path(const struct work_pool *pool, int number)
{
	AUTO_FREE char *path = work_item_path(pool->folder, pool->notice.round_name, number);

	return format_text("%s.claim", path);
}

static int do_item(struct work_pool *pool, int number, int *culprit)
{
	const struct notice *round = &pool->notice;
	AUTO_FREE char *path = work_item_path(pool->folder, round->round_name, number);
	struct work_item item = {pool->folder, path, round->payload, number, round->item_count, 0};
	int result = pool->work(pool->context, &item);

	pool->own_items += result == 0;
	if (culprit)
		*culprit = item.culprit;
	return result;
}

/* Returns false when no item is left. One that fails is left for the leader to find the cause. */
static bool try_next_item(struct work_pool *pool)
{
	int number = pool->next_item++;

	if (number >= pool->notice.item_count)
		return false;

	AUTO_FREE char *claim = claim_path(pool, number);

	if ((!pool->members.launch || create_file(claim, "", 0)) &&
	    do_item(pool, number, NULL) != 0)
		unlink(claim);
	return true;
}

static void *keep_working(void *pool)
{
	while (try_next_item(pool))
		;
	return NULL;
}

static void start_workers(struct work_pool *pool)
{
	pool->next_item = 0;
	for (int count = MIN(pool->members.threads - 1, pool->notice.item_count); count; count--)
		if (pthread_create(vector_push(&pool->workers), NULL, keep_working, pool) != 0)
			pool->workers.count--;
}

static void join_workers(struct work_pool *pool)
{
	vector_for_each(worker, &pool->workers)
		pthread_join(*worker, NULL);
	pool->workers.count = 0;
}

static bool sign_in(const struct work_pool *pool)
{
	AUTO_FREE char *beside = path_in(pool, HELPERS_FOLDER "/");
	AUTO_FREE char *mark = format_text("%sname", beside);
	AUTO_FREE char *own = scratch_name(mark);

	return create_file(own, "", 0);
}

static int help(struct work_pool *pool)
{
	struct notice *known = &pool->notice;
	struct notice latest;

	for (int silent = 0; folder_exists(pool); silent++) {
		if (silent == SILENT_POLLS)
			return fail(
				"the task that leads has stopped; run the command again, and remove %s",
				pool->folder);
		if (!read_notice(pool, &latest) ||
		    (latest.leader == known->leader && latest.heartbeat == known->heartbeat)) {
			usleep(POLL_US);
			continue;
		}
		if (!known->leader)
			sign_in(pool);
		else if (latest.leader != known->leader)
			break;

		bool is_new = latest.round_count != known->round_count;

		*known = latest;
		silent = 0;
		if (is_new) {
			start_workers(pool);
			keep_working(pool);
			join_workers(pool);
		}
	}
	return 0;
}

static int count_tasks(const struct work_pool *pool)
{
	AUTO_FREE char *folder = path_in(pool, HELPERS_FOLDER);
	text_list helpers = list_folder(folder);
	int count = (int)helpers.count + 1;

	text_list_free(&helpers);
	return count;
}

/* A task that came only after short work would make it all over again. */
static void await_helpers(struct work_pool *pool)
{
	mkdir(scratch_within(pool->folder, HELPERS_FOLDER), 0777);
	scratch_within(pool->folder, NOTICE_FILE);
	pool->notice.leader = hash_word((uint64_t)getpid(), (uint64_t)host_ns()) | 1;
	post_notice(pool);
	pool->is_beating = true;
	if (pthread_create(&pool->heartbeat_thread, NULL, keep_beating, pool) != 0)
		pool->is_beating = false;
	for (int polls = 0; polls < ARRIVAL_POLLS && count_tasks(pool) != pool->members.tasks;
	     polls++)
		usleep(POLL_US);
}

static char *agreed_name(const char *output, const char *launch)
{
	const char *slash = strrchr(output, '/');
	const char *name = slash ? slash + 1 : output;

	return scratch_agreed_name(
		hash_bytes(hash_bytes(0, launch, strlen(launch)), name, strlen(name)));
}

int work_pool_join(struct work_pool **made, const char *output, struct pool_members members,
		   work_function *work, void *context)
{
	struct work_pool *pool = allocate(1, sizeof(*pool));
	AUTO_FREE char *beside = folder_of(output);
	AUTO_FREE char *name = members.launch ? agreed_name(output, members.launch) : NULL;
	AUTO_FREE char *shared = name ? format_text("%s/%s", beside, name) : NULL;
	int result;

	members.threads = members.threads ?: MIN(usable_cores(), MAX_THREADS);
	pool->members = members;
	pool->work = work;
	pool->context = context;
	pool->folder = shared ?: scratch_beside(output);
	pthread_mutex_init(&pool->lock, NULL);
	if (mkdir(pool->folder, 0777) == 0) {
		result = 1;
	} else if (shared && errno == EEXIST) {
		result = help(pool);
	} else {
		fail("cannot write %s: %m", output);
		result = WORK_POOL_NO_FOLDER;
	}
	if (result <= 0) {
		free(pool->workers.items);
		free(pool);
		return result;
	}
	if (shared) {
		pool->folder = scratch_within(beside, name);
		await_helpers(pool);
	}
	*made = pool;
	return 1;
}

/* Under another name first, so that it goes all at once. */
void work_pool_close(struct work_pool *pool)
{
	AUTO_FREE char *doomed = scratch_name(pool->folder);

	work_pool_stop(pool);
	if (atomic_exchange(&pool->is_beating, false))
		pthread_join(pool->heartbeat_thread, NULL);
	remove_tree(rename(pool->folder, doomed) == 0 ? doomed : pool->folder);
	free(pool->workers.items);
	free(pool);
}

const char *work_pool_folder(const struct work_pool *pool)
{
	return pool->folder;
}

int work_pool_threads(const struct work_pool *pool)
{
	return pool->members.threads * (pool->members.launch ? count_tasks(pool) : 1);
}

const char *work_pool_file(struct work_pool *pool, const char *round_name, int number)
{
	AUTO_FREE char *path = work_item_path(pool->folder, round_name, number);

	return scratch_within(pool->folder, base_name(path));
}

void work_pool_start(struct work_pool *pool, struct work_round round)
{
	struct notice *notice = &pool->notice;

	assert(round.item_count <= MAX_WORK_ITEMS &&
	       round.payload_bytes <= sizeof(notice->payload));
	assert(strlen(round.name) < sizeof(notice->round_name) && !pool->workers.count);
	pthread_mutex_lock(&pool->lock);
	snprintf(notice->round_name, sizeof(notice->round_name), "%s", round.name);
	memcpy(notice->payload, round.payload, round.payload_bytes);
	notice->item_count = round.item_count;
	notice->round_count++;
	pthread_mutex_unlock(&pool->lock);
	for (int number = 0; number < round.item_count; number++) {
		AUTO_FREE char *claim = claim_path(pool, number);

		work_pool_file(pool, round.name, number);
		scratch_within(pool->folder, base_name(claim));
	}
	if (pool->members.launch)
		post_notice(pool);
	pool->all_items += round.item_count;
	pool->round_start_ns = host_ns();
	start_workers(pool);
}

static bool await_item(const struct work_pool *pool, int number, int64_t deadline_ns)
{
	AUTO_FREE char *path = work_item_path(pool->folder, pool->notice.round_name, number);
	AUTO_FREE char *claim = claim_path(pool, number);

	while (!path_exists(path)) {
		if (!folder_exists(pool) || !path_exists(claim) || host_ns() > deadline_ns)
			return false;
		usleep(POLL_US);
	}
	return true;
}

int work_pool_finish(struct work_pool *pool, int *culprit)
{
	for (int shown = 0, next; try_next_item(pool); shown = next)
		progress_advance((next = pool->next_item) - shown);
	join_workers(pool);

	int64_t now_ns = host_ns();
	int64_t deadline_ns =
		now_ns + MAX(now_ns - pool->round_start_ns, LEAST_PATIENCE_S * NS_PER_S);

	for (int number = 0; number < pool->notice.item_count; number++) {
		int result =
			await_item(pool, number, deadline_ns) ? 0 : do_item(pool, number, culprit);

		if (result < 0)
			return result;
	}
	return 0;
}

void work_pool_stop(struct work_pool *pool)
{
	pool->next_item = MAX_WORK_ITEMS;
	join_workers(pool);
}

void work_pool_say_shares(const struct work_pool *pool, const char *deed)
{
	int tasks = pool->members.launch ? count_tasks(pool) : 1;

	if (tasks > 1)
		say("%d tasks %s; the first did %d of the %d pieces that can be shared", tasks,
		    deed, pool->own_items, pool->all_items);
}
