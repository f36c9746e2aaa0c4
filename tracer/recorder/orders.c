#include "tracer/recorder/orders.h"

#include <sys/param.h>

#include "common/sources.h"
#include "tracer/recorder/state.h"

/* A command that was killed never says that it has read the logs. */
#define LONGEST_TRIM_HOLD_NS (120 * NS_PER_S)

static bool is_stopped(const struct recorder *recorder)
{
	return *session_order_bits(recorder->session) & PAUSED_BY_ORDER;
}

static void complete_switch(struct recorder *recorder)
{
	struct session *session = recorder->session;

	atomic_fetch_xor(session_order_bits(session), PAUSE_WILL_SWITCH | PAUSED_BY_ORDER);
	log_queue_add_fact(&recorder->log, 0, recorder->orders.switch_ticks,
			   FACT_WINDOW(.is_open = session_window_is_open(session)));
	recorder->orders.switch_ns = 0;
	recorder->orders.was_ever_off = true;
}

static void prepare_switch(struct recorder *recorder, int64_t instant_ns)
{
	struct orders *orders = &recorder->orders;

	orders->switch_ns = instant_ns;
	orders->switch_ticks = recorder_ticks_at(recorder, instant_ns);
	if (recorder->session->paused == PAUSED_BY_ORDER)
		atomic_store(&recorder->session->opened_ticks, orders->switch_ticks);
	/* In this order, for session_pause_causes(). */
	atomic_store(&recorder->session->switch_ticks, orders->switch_ticks);
	atomic_fetch_or(session_order_bits(recorder->session), PAUSE_WILL_SWITCH);
}

static bool needs_switch(const struct recorder *recorder, enum order_action action)
{
	return action == (is_stopped(recorder) ? ACTION_START : ACTION_STOP);
}

static bool is_held_off(const struct recorder *recorder)
{
	return recorder->session->paused & ~(uint32_t)(PAUSED_BY_ORDER | PAUSE_WILL_SWITCH) ||
	       recorder->discarding_since_ns;
}

static struct outcome obey(struct recorder *recorder, const struct notice *notice)
{
	struct orders *orders = &recorder->orders;
	enum order_action action = notice->order.action;
	int64_t instant_ns = MAX(notice->instant_ns, host_ns());
	bool acts = action == ACTION_SNAPSHOT || needs_switch(recorder, action);

	if (action == ACTION_SNAPSHOT) {
		/* What was recorded since the instant can be cut off, so none is late. */
		instant_ns = notice->instant_ns ?: instant_ns;
		orders->snapshot_number = notice->order.number;
		orders->snapshot_ns = MAX(instant_ns, recorder->recording->start.host_ns);
		orders->holds_trims_until_ns = host_ns() + LONGEST_TRIM_HOLD_NS;
	} else if (acts) {
		prepare_switch(recorder, instant_ns);
	}
	if (!recorder->has_image || recorder->launches)
		return (struct outcome){0};
	if (action == ACTION_START && is_held_off(recorder))
		return (struct outcome){.held_off = 1};
	if (!acts)
		return (struct outcome){.had_no_need = 1};
	return (struct outcome){.acted = 1,
				.late_ns = notice->instant_ns ? instant_ns - notice->instant_ns
							      : UNKNOWN_LATENESS};
}

static void take_notice(struct recorder *recorder, const struct notice *notice)
{
	struct orders *orders = &recorder->orders;
	const struct order *order = &notice->order;
	bool is_new = order->phase == PHASE_ACT && order->number != orders->last_number;
	bool brings_switch = is_new && order->action != ACTION_SNAPSHOT;

	recorder->stalls.must_save |= notice->tells_of_stall;
	orders->has_heard_of_switch |= order->last_switch != ACTION_NONE;
	if (order->phase != PHASE_ACT)
		orders->holds_trims_until_ns = 0;
	if (orders->switch_ns && brings_switch)
		complete_switch(recorder);
	/* For a task that began after the order, or missed it. */
	if (!orders->switch_ns && !brings_switch && order->number != orders->last_number &&
	    needs_switch(recorder, order->last_switch))
		prepare_switch(recorder, host_ns());
	if (!is_new)
		return;
	orders->last_number = order->number;
	dispatcher_reply(orders->dispatcher, order->number, obey(recorder, notice));
}

int64_t orders_run(struct recorder *recorder)
{
	struct orders *orders = &recorder->orders;
	struct notice notice;

	orders->was_ever_off |= is_stopped(recorder);
	if (dispatcher_take_notice(orders->dispatcher, &notice))
		take_notice(recorder, &notice);
	if (orders->switch_ns && host_ns() >= orders->switch_ns)
		complete_switch(recorder);
	return orders->switch_ns ?: INT64_MAX;
}

bool orders_hold_trims(const struct recorder *recorder)
{
	return host_ns() < recorder->orders.holds_trims_until_ns;
}

int64_t orders_end_of_period(const struct recorder *recorder, int64_t end_ns)
{
	int64_t instant_ns = recorder->orders.snapshot_ns;

	return recorder->log.summary && instant_ns > host_ns() ? MIN(instant_ns, end_ns) : end_ns;
}

/* Totals cannot be cut afterwards, so the snapshot ends where they do. Returns those ticks. */
static uint64_t move_snapshot_to_totals(struct recorder *recorder)
{
	uint64_t ticks = summary_flush_now(recorder->log.summary);
	struct clock_reading now = clock_reading_take(recorder->session->use_counter);
	double ns_per_tick = clock_ns_per_tick(recorder->recording->start, now);

	recorder->orders.snapshot_ns =
		now.host_ns - (int64_t)((double)(int64_t)(now.ticks - ticks) * ns_per_tick);
	return ticks;
}

void orders_mark_snapshot(struct recorder *recorder, int64_t drained_ns)
{
	struct orders *orders = &recorder->orders;

	if (!orders->snapshot_ns || drained_ns < orders->snapshot_ns)
		return;

	uint64_t instant = recorder->log.summary ? move_snapshot_to_totals(recorder)
						 : recorder_ticks_at(recorder, orders->snapshot_ns);

	/* Within one write, facts come before events. */
	recorder_write(recorder);
	recorder_add(recorder, 0,
		     FACT_SNAPSHOT(.order = (int64_t)orders->snapshot_number, .instant = instant,
				   .host_ns = orders->snapshot_ns,
				   .wall_ns = clock_ns(CLOCK_REALTIME) -
					      (host_ns() - orders->snapshot_ns)));
	orders->snapshot_ns = 0;
}

void orders_finish(struct recorder *recorder)
{
	struct orders *orders = &recorder->orders;

	dispatcher_stop(orders->dispatcher);
	orders->dispatcher = NULL;
	orders_run(recorder);
	if (!orders->was_ever_off)
		return;

	bool was_started = orders->has_heard_of_switch || !is_stopped(recorder);

	/* The totals had no pause. */
	if (recorder->session->task_settings.summary &&
	    (was_started || !recorder->session->task_settings.starts_later))
		return;
	if (was_started)
		recorder_note(recorder, SEVERITY_INFO, RECORD_NULL, PAUSED_CODE,
			      "recording was off before `trace start`, or after `trace stop`");
	else
		recorder_note(
			recorder, SEVERITY_WARNING, EVERY_SOURCE, "never-started",
			"no events were recorded: the program ended before the `trace start` that "
			"--start-later waits for");
}
