/* The frames of a sample's stack, or of a call's path. */
#include "viewer/routes/routes.h"

#include "base/failure.h"
#include "model/frames.h"

static void put_frame(FILE *out, const struct stack_frame *frame, bool is_own)
{
	fputs("{\"function\":", out);
	reply_text(out, frame->function);
	fputs(",\"file\":", out);
	reply_text(out, frame->file ?: "");
	fputs(",\"object\":", out);
	reply_text(out, frame->object ?: "");
	fprintf(out, ",\"line\":%lld,\"is_own\":%s}", (long long)frame->line,
		is_own ? "true" : "false");
}

int route_stack(struct request *request)
{
	struct frames frames = {.db = request->session->db};
	int64_t stack_id = 0;
	int64_t number = 0;

	if (request_integer(request, "stack_id", INT64_MIN, INT64_MAX, &stack_id) < 0 ||
	    request_integer(request, "number", 1, INT64_MAX, &number) < 0)
		return -1;
	if (number && database_integer(frames.db, &stack_id,
				       "SELECT stack_id FROM view_stacks WHERE number = %lld",
				       (long long)number) < 0)
		return -1;

	const struct stack_frame *leaf = frames_find(&frames, stack_id);
	bool is_found = leaf;

	fputs("{\"frames\":[", request->out);
	for (const struct stack_frame *frame = leaf; frame; frame = frame->caller) {
		fputs(frame == leaf ? "" : ",", request->out);
		put_frame(request->out, frame, frame == leaf->own);
	}
	fputs("]}", request->out);
	frames_free(&frames);
	if (is_found)
		return 0;
	fail("there is no such stack");
	return request_not_found(request);
}
