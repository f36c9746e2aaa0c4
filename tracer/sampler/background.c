#include "tracer/sampler/background.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

void background_start(struct background *background, void *(*work)(void *))
{
	background->stop = eventfd(0, EFD_CLOEXEC);
	background->is_started = true;
	if (background->stop < 0 || pthread_create(&background->thread, NULL, work, NULL) != 0)
		abort();
}

bool background_sleep(const struct background *background, int ms)
{
	return poll(&(struct pollfd){.fd = background->stop, .events = POLLIN}, 1, ms) <= 0;
}

void background_finish(struct background *background)
{
	if (background->is_started && eventfd_write(background->stop, 1) == 0)
		pthread_join(background->thread, NULL);
}
