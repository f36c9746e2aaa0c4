// Exceptions and cancellation unwind through a wrapper, and run the destructors above it.
#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

struct Farewell {
	~Farewell()
	{
		std::puts("destroyed");
	}
};

static ssize_t refuse(void *, char *, size_t)
{
	throw std::runtime_error("thrown");
}

static void *sleep_for_ever(void *)
{
	Farewell farewell;

	for (;;)
		sleep(1000);
}

int main()
{
	FILE *stream = fopencookie(nullptr, "r", {refuse, nullptr, nullptr, nullptr});
	pthread_t thread;
	char byte;

	try {
		return static_cast<int>(std::fread(&byte, 1, 1, stream)) + 1;
	} catch (const std::runtime_error &error) {
		std::puts(error.what());
	}
	pthread_create(&thread, nullptr, sleep_for_ever, nullptr);
	pthread_cancel(thread);
	pthread_join(thread, nullptr);
}
