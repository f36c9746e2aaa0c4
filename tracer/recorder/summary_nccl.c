/* The bytes and the peer of an NCCL call, as the view `nccl_operations` has them. */
#include "tracer/recorder/summary_state.h"

/* The places of the fields of collectors/nccl/records.def. */
enum {
	FIELD_COMM_ID = 1,
	FIELD_COUNT = 4,
	FIELD_DATATYPE = 5,
	FIELD_PEER = 7,
};

void summary_count_nccl(struct summary *summary, const struct held_event *call,
			struct total_key *key)
{
	/* By ncclDataType_t. */
	static const int64_t datatype_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
	const uint64_t *record = call->records.items;
	const char *name = summary->names.items[call->name].text;
	uint64_t datatype = (uint64_t)record_field(record, FIELD_DATATYPE);
	bool receives = strcmp(name, "ncclRecv") == 0;

	/* The others have their root in this field. */
	if (receives || strcmp(name, "ncclSend") == 0) {
		key->comm = record_field(record, FIELD_COMM_ID);
		key->peer = record_field(record, FIELD_PEER);
	}
	if (datatype >= COUNT_OF(datatype_bytes))
		return;

	struct record_total *total = summary_total(summary, *key, call->end);

	total_add_bytes(receives ? &total->received_bytes : &total->sent_bytes,
			record_field(record, FIELD_COUNT) * datatype_bytes[datatype]);
}
