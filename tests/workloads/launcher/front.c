/* A launcher's executable, which hands its line to mock_launcher.py, as flux hands it to Python. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef MOCK
#define MOCK "mock_launcher.py"
#endif

int main(int argc, char *argv[])
{
	char *words[argc + 4];

	words[0] = "/usr/bin/python3";
	words[1] = "-S";
	words[2] = MOCK;
	memcpy(words + 3, argv, (size_t)(argc + 1) * sizeof(*argv));
	execv(words[0], words);
	return EXIT_FAILURE;
}
