/* Moves a known number of bytes through calls other than read and write. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "../scenes.h"

static void write_text(void)
{
	FILE *file = fopen("text", "w");

	for (int line = 0; line < 2000; line++) {
		CHECK(fwrite_unlocked("1234567890123456", 1, 16, file) == 16);
		CHECK(putc(' ', file) == ' ' && fputc('7', file) == '7' && fputc(10, file) == 10);
	}
	CHECK(fclose(file) == 0);
}

static void read_text(void)
{
	FILE *file = fopen("text", "r");
	char first[20];
	char second[2];
	int lines = 0;

	while (fscanf(file, "%19s %1s", first, second) == 2)
		lines += second[0] == '7';
	CHECK(lines == 2000 && fputc('x', file) == EOF && fclose(file) == 0);
}

int main(void)
{
	write_text();
	read_text();

	int source = open("text", O_RDONLY);
	int target = open("copy", O_CREAT | O_WRONLY, 0600);
	int ends[2];

	CHECK(sendfile(target, source, NULL, 1000) == 1000);
	CHECK(copy_file_range(source, NULL, target, NULL, 200, 0) == 200);
	CHECK(pipe(ends) == 0 && splice(source, NULL, ends[1], NULL, 30, 0) == 30);
	CHECK(putchar('!') == '!');
	return 0;
}
