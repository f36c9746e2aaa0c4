#include "report/log/writer.h"

#include <errno.h>

#include "base/files.h"

struct log_writer log_writer_new(int file)
{
	return (struct log_writer){.packer = packer_new(), .file = file};
}

static void write_packed(struct log_writer *writer)
{
	struct packer *packer = writer->packer;

	packer_seal(packer);
	if (writer->size >= 0 &&
	    write_at(writer->file, packer->sealed.items, packer->sealed.count, writer->size))
		writer->size += (off_t)packer->sealed.count;
	else
		writer->size = -1;
	packer->sealed.count = 0;
}

void log_writer_copy_chunk(struct log_writer *writer, const struct log_reader *reader, off_t offset,
			   const struct chunk_header *header)
{
	write_packed(writer);
	writer->size = log_copy(reader->file, offset, offset + (off_t)chunk_bytes(header),
				writer->file, writer->size);
}

off_t log_writer_finish(struct log_writer *writer, const struct log_reader *reader)
{
	write_packed(writer);
	packer_free(writer->packer);
	if (!reader->damaged)
		return writer->size;
	errno = EBADMSG;
	return -1;
}

off_t log_copy(int from, off_t start, off_t end, int to, off_t to_size)
{
	char buffer[64 * 1024];

	while (to_size >= 0 && start < end) {
		off_t size =
			end - start < (off_t)sizeof(buffer) ? end - start : (off_t)sizeof(buffer);

		if (!read_at(from, buffer, (size_t)size, start) ||
		    !write_at(to, buffer, (size_t)size, to_size))
			return -1;
		start += size;
		to_size += size;
	}
	return to_size;
}
