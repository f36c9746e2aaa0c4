#include "tracer/control/dispatcher.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hash.h"
#include "report/clock/domain.h"
#include "report/store/run_folder.h"
#include "tracer/control/control_files.h"
#include "tracer/session/helper_thread.h"
#include "tracer/session/host_group.h"

/* While the second half of an order is awaited; its command may have been killed. */
#define QUICK_POLL_NS (40 * NS_PER_MS)
#define QUICK_POLLS_FOR_NS (6 * NS_PER_S)
#define REPLY_WAIT_NS NS_PER_S

/* From a task to its leader. */
struct reply {
	uint64_t order_number;
	struct outcome outcome;
	bool has_stalled;
};

struct dispatcher {
	pthread_t thread;
	struct session *session;
	char *folder;
	int stop_descriptor;
	int reply_descriptor; /* readable when `reply` has changed */

	/* Under the lock. Only the thread writes `notice`. */
	pthread_mutex_t lock;
	struct notice notice;
	bool notice_is_new;
	struct reply reply;
	struct record_clock_probe probe;
};

struct leader {
	struct dispatcher *dispatcher;
	struct host_group group;
	VECTOR(struct reply) replies; /* by member */
	struct reply own_reply;
	char *file_name;
	struct answer answer;
	struct notice notice;
	int64_t noticed_ns; /* when the order last changed */
	bool must_tell_of_stall;
};

static void hand_over(struct dispatcher *dispatcher, struct notice notice)
{
	pthread_mutex_lock(&dispatcher->lock);
	notice.tells_of_stall |= dispatcher->notice_is_new && dispatcher->notice.tells_of_stall;
	dispatcher->notice = notice;
	dispatcher->notice_is_new = true;
	pthread_mutex_unlock(&dispatcher->lock);
	session_wake_recorder(dispatcher->session);
}

static struct reply take_reply(struct dispatcher *dispatcher)
{
	eventfd_t changes;

	eventfd_read(dispatcher->reply_descriptor, &changes);
	pthread_mutex_lock(&dispatcher->lock);

	struct reply reply = dispatcher->reply;

	dispatcher->reply.has_stalled = false;
	pthread_mutex_unlock(&dispatcher->lock);
	return reply;
}

static void send_reply(struct dispatcher *dispatcher, int leader)
{
	struct reply reply = take_reply(dispatcher);

	host_group_send(leader, &reply, sizeof(reply));
}

static void follow(int leader, void *context)
{
	struct dispatcher *dispatcher = context;
	struct pollfd waits[] = {{dispatcher->stop_descriptor, POLLIN, 0},
				 {dispatcher->reply_descriptor, POLLIN, 0},
				 {leader, POLLIN, 0}};
	struct notice notice;

	/* An earlier leader may have gone with our reply. */
	eventfd_write(dispatcher->reply_descriptor, 1);
	while (poll(waits, COUNT_OF(waits), -1) < 0 || !waits[0].revents) {
		if (waits[1].revents)
			send_reply(dispatcher, leader);

		ssize_t size = recv(leader, &notice, sizeof(notice), 0);

		if (size == sizeof(notice))
			hand_over(dispatcher, notice);
		else if (size >= 0 || errno != EAGAIN)
			return;
	}
	/* A stall may be the last thing that this task saw. */
	if (waits[1].revents)
		send_reply(dispatcher, leader);
}

static void tell_members(struct leader *leader, size_t first)
{
	for (size_t member = first; member < leader->group.members.count; member++)
		host_group_send(leader->group.members.items[member], &leader->notice,
				sizeof(leader->notice));
}

static void write_answer(struct leader *leader, struct outcome outcome)
{
	struct dispatcher *dispatcher = leader->dispatcher;
	struct answer *answer = &leader->answer;

	pthread_mutex_lock(&dispatcher->lock);
	answer->probe = dispatcher->probe;
	pthread_mutex_unlock(&dispatcher->lock);
	answer->number = leader->notice.order.number;
	answer->phase = leader->notice.order.phase;
	answer->outcome = outcome;
	answer->host_ns = host_ns();
	control_write(dispatcher->folder, leader->file_name, answer, sizeof(*answer));
}

static bool read_order(struct leader *leader)
{
	struct notice *notice = &leader->notice;
	size_t size = 0;
	AUTO_FREE struct order *order =
		control_read_any(leader->dispatcher->folder, CONTROL_ORDER, &size);

	if (!order || size < sizeof(*order) ||
	    size != sizeof(*order) + order->instant_count * sizeof(struct instant) ||
	    (order->number == notice->order.number && order->phase == notice->order.phase))
		return false;

	const struct instant *instants = (const struct instant *)(order + 1);

	notice->order = *order;
	notice->instant_ns = 0;
	for (uint32_t index = 0; index < order->instant_count; index++)
		if (instants[index].domain == leader->answer.domain)
			notice->instant_ns = instants[index].host_ns;
	leader->noticed_ns = host_ns();
	if (order->phase == PHASE_ASK)
		write_answer(leader, (struct outcome){0});
	return true;
}

static bool exchange_stalls(struct leader *leader)
{
	const char *folder = leader->dispatcher->folder;
	struct notice *notice = &leader->notice;
	uint64_t token = notice->stall_token;

	if (leader->must_tell_of_stall) {
		token = hash_word(leader->answer.domain, (uint64_t)host_ns());
		control_write(folder, CONTROL_STALL, &token, sizeof(token));
	} else if (leader->dispatcher->session->settings.stall_ns) {
		control_read(folder, CONTROL_STALL, &token, sizeof(token));
	}
	leader->must_tell_of_stall = false;
	notice->tells_of_stall = notice->stall_token && token != notice->stall_token;
	notice->stall_token = token;
	return notice->tells_of_stall;
}

static void read_files(struct leader *leader)
{
	bool has_order = read_order(leader);

	if (!exchange_stalls(leader) && !has_order)
		return;
	tell_members(leader, 0);
	hand_over(leader->dispatcher, leader->notice);
	leader->notice.tells_of_stall = false;
}

static void count_reply(const struct leader *leader, const struct reply *reply, struct outcome *sum)
{
	if (reply->order_number == leader->notice.order.number)
		outcome_add(sum, &reply->outcome);
	else
		sum->silent_tasks++;
}

static void answer_for_all(struct leader *leader)
{
	const struct order *order = &leader->notice.order;
	struct outcome sum = {0};

	if (order->phase != PHASE_ACT ||
	    (leader->answer.number == order->number && leader->answer.phase == PHASE_ACT))
		return;
	count_reply(leader, &leader->own_reply, &sum);
	vector_for_each(reply, &leader->replies)
		count_reply(leader, reply, &sum);
	if (!sum.silent_tasks || host_ns() > leader->noticed_ns + REPLY_WAIT_NS)
		write_answer(leader, sum);
}

static void admit(struct leader *leader)
{
	size_t known = leader->group.members.count;

	host_group_admit(&leader->group);
	while (leader->replies.count < leader->group.members.count)
		*vector_push(&leader->replies) = (struct reply){0};
	tell_members(leader, known);
}

static void hear_member(struct leader *leader, size_t member)
{
	struct reply *reply = &leader->replies.items[member];
	ssize_t size = recv(leader->group.members.items[member], reply, sizeof(*reply), 0);

	if (size == sizeof(*reply)) {
		leader->must_tell_of_stall |= reply->has_stalled;
	} else if (size >= 0 || errno != EAGAIN) {
		host_group_drop(&leader->group, member);
		*reply = leader->replies.items[--leader->replies.count];
	}
}

/* Returns false when it is time to stop. */
static bool serve_members(struct leader *leader, int64_t wait_ns)
{
	enum {
		STOP,
		OWN_REPLY,
		NEWCOMER,
		MEMBERS,
	};
	struct host_group *group = &leader->group;
	size_t count = group->members.count;
	AUTO_FREE struct pollfd *waits = allocate(MEMBERS + count, sizeof(*waits));
	struct timespec wait = timespec_from_ns(MAX(wait_ns, 0));

	waits[STOP].fd = leader->dispatcher->stop_descriptor;
	waits[OWN_REPLY].fd = leader->dispatcher->reply_descriptor;
	waits[NEWCOMER].fd = host_group_has_room(group) ? group->listener : -1;
	for (size_t member = 0; member < count; member++)
		waits[MEMBERS + member].fd = group->members.items[member];
	for (size_t index = 0; index < MEMBERS + count; index++)
		waits[index].events = POLLIN;
	if (ppoll(waits, MEMBERS + count, &wait, NULL) <= 0)
		return true;
	if (waits[OWN_REPLY].revents) {
		leader->own_reply = take_reply(leader->dispatcher);
		leader->must_tell_of_stall |= leader->own_reply.has_stalled;
	}
	while (count-- > 0)
		if (waits[MEMBERS + count].revents)
			hear_member(leader, count);
	if (waits[NEWCOMER].revents)
		admit(leader);
	return !waits[STOP].revents;
}

static int64_t poll_pause_ns(const struct leader *leader)
{
	bool is_awaiting = leader->notice.order.phase == PHASE_ASK &&
			   host_ns() < leader->noticed_ns + QUICK_POLLS_FOR_NS;

	return is_awaiting ? QUICK_POLL_NS : ns_to_next_beat(CONTROL_POLL_NS);
}

/* What will be read again and again must exist: see control_files.h. */
static void create_if_missing(const char *folder, const char *name)
{
	AUTO_FREE char *path = format_text("%s/%s", folder, name);

	mknod(path, S_IFREG | 0600, 0);
}

static void lead(struct leader *leader)
{
	struct dispatcher *dispatcher = leader->dispatcher;
	struct notice *notice = &leader->notice;
	int64_t due_ns = 0;

	mkdir(dispatcher->folder, 0700);
	if (!control_folder_is_ours(dispatcher->folder))
		return;
	create_if_missing(dispatcher->folder, CONTROL_ORDER);
	create_if_missing(dispatcher->folder, CONTROL_STALL);
	/* A stall from before this host had a task is none of its business. */
	notice->stall_token = dispatcher->notice.stall_token;
	if (!notice->stall_token && !control_read(dispatcher->folder, CONTROL_STALL,
						  &notice->stall_token, sizeof(uint64_t)))
		notice->stall_token = 1;
	gethostname(leader->answer.host, sizeof(leader->answer.host) - 1);
	write_answer(leader, (struct outcome){0});
	eventfd_write(dispatcher->reply_descriptor, 1);
	while (serve_members(leader, due_ns - host_ns())) {
		answer_for_all(leader);
		if (host_ns() < due_ns)
			continue;
		read_files(leader);
		due_ns = host_ns() + poll_pause_ns(leader);
	}
	/* As in follow(). */
	if (leader->must_tell_of_stall)
		read_files(leader);
	control_remove(dispatcher->folder, leader->file_name);
}

/* Tasks find their leader only within a network namespace. */
static char *host_file_name(uint64_t domain)
{
	struct stat network = {0};

	stat("/proc/self/ns/net", &network);
	return format_text(CONTROL_HOST_PREFIX "%016" PRIx64, hash_word(domain, network.st_ino));
}

static void *run_dispatcher(void *argument)
{
	struct dispatcher *dispatcher = argument;
	AUTO_FREE char *domain_name = clock_domain_name();
	uint64_t domain = clock_domain_id(domain_name);
	struct leader leader = {.dispatcher = dispatcher,
				.file_name = host_file_name(domain),
				.answer.domain = domain};

	if (host_group_lead(&leader.group, "control",
			    hash_bytes(domain, dispatcher->folder, strlen(dispatcher->folder)),
			    dispatcher->stop_descriptor, follow, dispatcher))
		lead(&leader);
	host_group_leave(&leader.group);
	free(leader.replies.items);
	free(leader.file_name);
	return NULL;
}

static void free_dispatcher(struct dispatcher *dispatcher)
{
	if (dispatcher->stop_descriptor >= 0)
		close(dispatcher->stop_descriptor);
	if (dispatcher->reply_descriptor >= 0)
		close(dispatcher->reply_descriptor);
	free(dispatcher->folder);
	free(dispatcher);
}

struct dispatcher *dispatcher_start(struct session *session)
{
	struct dispatcher *dispatcher = allocate(1, sizeof(*dispatcher));

	*dispatcher = (struct dispatcher){
		.session = session,
		.folder = format_text("%s" RUN_CONTROL, session->run_folder),
		.stop_descriptor = eventfd(0, EFD_CLOEXEC),
		.reply_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (dispatcher->stop_descriptor >= 0 && dispatcher->reply_descriptor >= 0 &&
	    helper_thread_start(&dispatcher->thread, run_dispatcher, dispatcher))
		return dispatcher;
	free_dispatcher(dispatcher);
	return NULL;
}

void dispatcher_stop(struct dispatcher *dispatcher)
{
	if (!dispatcher)
		return;
	eventfd_write(dispatcher->stop_descriptor, 1);
	pthread_join(dispatcher->thread, NULL);
	free_dispatcher(dispatcher);
}

bool dispatcher_take_notice(struct dispatcher *dispatcher, struct notice *notice)
{
	if (!dispatcher)
		return false;
	pthread_mutex_lock(&dispatcher->lock);

	bool is_new = dispatcher->notice_is_new;

	*notice = dispatcher->notice;
	dispatcher->notice_is_new = false;
	pthread_mutex_unlock(&dispatcher->lock);
	return is_new;
}

void dispatcher_reply(struct dispatcher *dispatcher, uint64_t order_number, struct outcome outcome)
{
	pthread_mutex_lock(&dispatcher->lock);
	dispatcher->reply.order_number = order_number;
	dispatcher->reply.outcome = outcome;
	pthread_mutex_unlock(&dispatcher->lock);
	eventfd_write(dispatcher->reply_descriptor, 1);
}

void dispatcher_report_stall(struct dispatcher *dispatcher)
{
	if (!dispatcher)
		return;
	pthread_mutex_lock(&dispatcher->lock);
	dispatcher->reply.has_stalled = true;
	pthread_mutex_unlock(&dispatcher->lock);
	eventfd_write(dispatcher->reply_descriptor, 1);
}

void dispatcher_set_probe(struct dispatcher *dispatcher, const struct record_clock_probe *probe)
{
	if (!dispatcher)
		return;
	pthread_mutex_lock(&dispatcher->lock);
	dispatcher->probe = *probe;
	pthread_mutex_unlock(&dispatcher->lock);
}
