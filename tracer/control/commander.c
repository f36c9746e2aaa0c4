#include "tracer/control/commander.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/files.h"
#include "report/store/run_folder.h"
#include "tracer/control/instant.h"

#define LOOK_PAUSE_NS (2 * NS_PER_MS)
/* A job has no host for a moment at its start, and when a host's leader ends. */
#define HOST_WAIT_NS (500 * NS_PER_MS)
/* After this the order goes ahead without the silent hosts, provided that any has answered. */
#define ASK_WAIT_NS NS_PER_S
#define LONGEST_WAIT_NS (4 * NS_PER_S)
/* From the second half of an order to its instant: this, and as long as the file system took. */
#define LEAD_NS (400 * NS_PER_MS)
#define MOST_LEAD_NS (800 * NS_PER_MS)
/* A command that shows no life for this long was killed. */
#define STALE_TURN_NS (3 * NS_PER_S)

struct host {
	char *file_name;
	struct heard_clock clock;
	bool has_answered;
	bool has_left;
};

typedef VECTOR(struct host) host_list;

static void pause_ns(int64_t ns)
{
	struct timespec pause = timespec_from_ns(MAX(ns, 0));

	nanosleep(&pause, NULL);
}

static int fail_as_not_running(const struct commander *commander)
{
	return fail("%s is not running: it has ended, or no traced program of it has started yet",
		    commander->name);
}

static int check_access(const struct commander *commander, const char *run_folder)
{
	struct stat status;

	if (stat(run_folder, &status) == 0 && status.st_uid != geteuid())
		return fail("%s is another user's job; only its owner can control it",
			    commander->name);
	for (int64_t until_ns = host_ns() + HOST_WAIT_NS;
	     !control_folder_is_ours(commander->folder); pause_ns(HOST_WAIT_NS / 10))
		if (host_ns() > until_ns)
			return fail_as_not_running(commander);
	return 0;
}

void commander_keep_turn(const struct commander *commander)
{
	static int64_t shown_ns;

	if (host_ns() < shown_ns + STALE_TURN_NS / 10)
		return;
	shown_ns = host_ns();
	control_write(commander->folder, CONTROL_BUSY, &shown_ns, sizeof(shown_ns));
}

static int await_turn(struct commander *commander)
{
	AUTO_FREE char *path = format_text("%s/" CONTROL_BUSY, commander->folder);
	int64_t changed_ns = host_ns();
	int64_t seen = 0;

	while (!create_file(path, "", 0)) {
		int64_t shown = seen;

		if (errno != EEXIST)
			return errno == ENOENT ? fail_as_not_running(commander)
					       : fail("cannot write in %s: %m", commander->folder);
		control_read(commander->folder, CONTROL_BUSY, &shown, sizeof(shown));
		if (shown == seen && host_ns() > changed_ns + STALE_TURN_NS)
			unlink(path);
		if (shown != seen || host_ns() > changed_ns + STALE_TURN_NS)
			changed_ns = host_ns();
		seen = shown;
		pause_ns(STALE_TURN_NS / 100);
	}
	commander->holds_turn = true;
	return 0;
}

static int write_order(struct commander *commander, enum order_phase phase,
		       const struct instant *instants, size_t count)
{
	size_t size = sizeof(struct order) + count * sizeof(*instants);
	AUTO_FREE struct order *order = allocate(1, size);

	commander->order.phase = phase;
	commander->order.instant_count = (uint32_t)count;
	*order = commander->order;
	if (count)
		memcpy(order + 1, instants, count * sizeof(*instants));
	return control_write(commander->folder, CONTROL_ORDER, order, size)
		       ? 0
		       : fail("cannot write in %s: %m", commander->folder);
}

static void list_hosts(const struct commander *commander, host_list *hosts)
{
	text_list names = list_folder(commander->folder);

	vector_for_each(name, &names)
		if (has_prefix(*name, CONTROL_HOST_PREFIX))
			*vector_push(hosts) = (struct host){.file_name = copy_text(*name)};
	text_list_free(&names);
}

static void look_at_host(const struct commander *commander, struct host *host)
{
	struct answer answer;

	errno = 0;
	if (!control_read(commander->folder, host->file_name, &answer, sizeof(answer))) {
		host->has_left = errno == ENOENT;
		return;
	}
	answer.host[sizeof(answer.host) - 1] = '\0';
	host->clock = (struct heard_clock){answer, host_ns()};
	host->has_left = false;
	host->has_answered =
		answer.number == commander->order.number && answer.phase == commander->order.phase;
}

/* Returns how many have answered. One whose file has gone may be choosing a new leader. */
static size_t await_answers(const struct commander *commander, host_list *hosts, int64_t wait_ns)
{
	int64_t start_ns = host_ns();

	vector_for_each(host, hosts)
		host->has_answered = false;
	for (;;) {
		int64_t round_ns = host_ns();
		size_t answered = 0;
		size_t left = 0;

		vector_for_each(host, hosts) {
			commander_keep_turn(commander);
			if (!host->has_answered)
				look_at_host(commander, host);
			answered += host->has_answered;
			left += host->has_left;
		}

		int64_t patience_ns = answered + left == hosts->count ? HOST_WAIT_NS
				      : answered		      ? wait_ns
								      : LONGEST_WAIT_NS;

		if (answered == hosts->count || round_ns > start_ns + patience_ns)
			return answered;
		pause_ns(LOOK_PAUSE_NS * (int64_t)MIN(hosts->count - answered, 25));
	}
}

static int ask_for_clocks(struct commander *commander, host_list *hosts)
{
	int64_t until_ns = host_ns() + HOST_WAIT_NS;

	for (list_hosts(commander, hosts); !hosts->count; list_hosts(commander, hosts)) {
		if (host_ns() > until_ns)
			return fail_as_not_running(commander);
		pause_ns(HOST_WAIT_NS / 10);
	}
	if (write_order(commander, PHASE_ASK, NULL, 0) < 0)
		return -1;
	if (await_answers(commander, hosts, ASK_WAIT_NS))
		return 0;
	return fail("%s is not running: no host of it answers, so it has ended, or was killed or "
		    "suspended",
		    commander->name);
}

static int give_instant(struct commander *commander, const host_list *hosts, int64_t instant_ns)
{
	AUTO_FREE struct heard_clock *clocks = allocate(hosts->count, sizeof(*clocks));
	AUTO_FREE struct instant *instants = allocate(hosts->count, sizeof(*instants));
	size_t count = 0;

	vector_for_each(host, hosts)
		if (host->has_answered)
			clocks[count++] = host->clock;
	commander->clock_groups = instants_choose(clocks, count, instant_ns, instants);
	if (commander->order.action != ACTION_SNAPSHOT)
		commander->order.last_switch = commander->order.action;
	return write_order(commander, PHASE_ACT, instants, count);
}

static void sum_up(struct commander *commander, const host_list *hosts)
{
	vector_for_each(host, hosts) {
		const struct answer *answer = &host->clock.answer;
		const struct outcome *outcome = &answer->outcome;

		if (host->has_answered) {
			outcome_add(&commander->outcome, outcome);
			commander->hosts += outcome->acted + outcome->had_no_need > 0;
		} else if (!host->has_left) {
			text_list_add(&commander->silent_hosts, copy_text(answer->host));
		}
	}
}

static int carry_out(struct commander *commander, host_list *hosts)
{
	int64_t asked_ns = host_ns();

	if (ask_for_clocks(commander, hosts) < 0)
		return -1;

	int64_t delay_ns = MAX(host_ns() - asked_ns - CONTROL_POLL_NS, 0);
	int64_t instant_ns = host_ns() + MIN(LEAD_NS + delay_ns, MOST_LEAD_NS);

	if (give_instant(commander, hosts, instant_ns) < 0)
		return -1;
	if (!await_answers(commander, hosts, LONGEST_WAIT_NS / 2))
		return fail("%s ended before it could act", commander->name);
	sum_up(commander, hosts);
	pause_ns(instant_ns - host_ns());
	return 0;
}

int commander_order(struct commander *commander, const char *run_folder, const char *name,
		    enum order_action action)
{
	host_list hosts = {0};

	*commander = (struct commander){.name = name};
	if (!run_folder)
		return fail_as_not_running(commander);
	commander->folder = format_text("%s" RUN_CONTROL, run_folder);
	if (check_access(commander, run_folder) < 0 || await_turn(commander) < 0)
		return -1;
	control_read(commander->folder, CONTROL_ORDER, &commander->order, sizeof(struct order));
	commander->order.number++;
	commander->order.action = action;

	int result = carry_out(commander, &hosts);

	vector_for_each(host, &hosts)
		free(host->file_name);
	free(hosts.items);
	return result;
}

void commander_finish(struct commander *commander)
{
	struct order current;

	/* After a long silence of ours, another command may have taken the turn. */
	if (commander->order.phase != PHASE_DONE &&
	    control_read(commander->folder, CONTROL_ORDER, &current, sizeof(current)) &&
	    current.number != commander->order.number)
		commander->holds_turn = false;
	if (commander->holds_turn && commander->order.phase != PHASE_DONE)
		write_order(commander, PHASE_DONE, NULL, 0);
	if (commander->holds_turn)
		control_remove(commander->folder, CONTROL_BUSY);
	text_list_free(&commander->silent_hosts);
	free(commander->folder);
}
