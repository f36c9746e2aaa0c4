#include "tracer/probes/prober_lock.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

struct standby {
	struct session *session;
	int stop_descriptor;
};

static void stand_by(int connection, void *context)
{
	const struct standby *standby = context;
	struct pollfd waits[] = {{connection, POLLIN, 0}, {standby->stop_descriptor, POLLIN, 0}};
	struct record_clock_probe measurement;

	while (poll(waits, COUNT_OF(waits), -1) < 0 || waits[0].revents) {
		ssize_t size = recv(connection, &measurement, sizeof(measurement), 0);

		if (size == sizeof(measurement))
			session_post(standby->session, 0, FACT_AT_CLOCK_PROBE(&measurement));
		else if (size >= 0 || errno != EAGAIN)
			return;
	}
}

bool prober_lock_acquire(struct host_group *lock, uint64_t name, struct session *session,
			 int stop_descriptor)
{
	return host_group_lead(lock, "clock", name, stop_descriptor, stand_by,
			       &(struct standby){session, stop_descriptor});
}

void prober_lock_share(struct host_group *lock, const struct record_clock_probe *measurement)
{
	host_group_admit(lock);
	for (size_t member = lock->members.count; member-- > 0;)
		if (!host_group_send(lock->members.items[member], measurement,
				     sizeof(*measurement)))
			host_group_drop(lock, member);
}
