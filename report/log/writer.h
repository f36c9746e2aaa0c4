/* Writes a new log from another: some records packed anew, and some chunks as they are. */
#pragma once

#include "report/log/packer.h"
#include "report/log/reader.h"

struct log_writer {
	struct packer *packer;
	int file;
	off_t size; /* -1 after a failure */
};

struct log_writer log_writer_new(int file);

/* It comes after all that was packed so far. */
void log_writer_copy_chunk(struct log_writer *writer, const struct log_reader *reader, off_t offset,
			   const struct chunk_header *header);

/* Returns the new log's size, or -1 with errno set, also if the old one proved damaged. */
off_t log_writer_finish(struct log_writer *writer, const struct log_reader *reader);

/* Appends a stretch of one file to another. Returns the new size of `to`, or -1. */
off_t log_copy(int from, off_t start, off_t end, int to, off_t to_size);
