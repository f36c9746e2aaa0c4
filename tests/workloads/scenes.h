/* A workload with several scenes, of which its first argument chooses one. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct scene {
	const char *name;
	void (*play)(void);
};

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition);           \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

#define PLAY_SCENE(argc, argv, scenes)                                                             \
	play_scene((argc) > 1 ? (argv)[1] : "", scenes, sizeof(scenes) / sizeof(*(scenes)))

static inline int play_scene(const char *name, const struct scene *scenes, size_t count)
{
	for (size_t index = 0; index < count; index++) {
		if (strcmp(scenes[index].name, name) == 0) {
			scenes[index].play();
			return 0;
		}
	}
	fprintf(stderr, "no scene '%s'\n", name);
	return 2;
}

static inline void sleep_ms(long ms)
{
	nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}
