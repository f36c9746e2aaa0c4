/* The functions that calls.def names. Each before_X begins the call's event. */
#pragma once

#include "mpi/call.h"

/* The data on one side of a call, as blocks: one for each peer. */
struct blocks {
	enum {
		BLOCKS_SAME,
		BLOCKS_COUNTS, /* `count` is an array */
		BLOCKS_TYPES,  /* and so is `type` */
	} shape;
	word count;
	word type;
};

#define SAME(count, type) (&(struct blocks){BLOCKS_SAME, (count), (type)})
#define COUNTS(counts, type) (&(struct blocks){BLOCKS_COUNTS, (counts), (type)})
#define TYPES(counts, types) (&(struct blocks){BLOCKS_TYPES, (counts), (types)})
#define NOTHING SAME(0, 0)

typedef const struct blocks *blocks;

static inline int64_t same_bytes(const struct call *call, blocks data)
{
	return type_bytes(call_count(call, data->count), data->type);
}

enum object_kind {
	OBJECT_COMM,
	OBJECT_WINDOW,
	OBJECT_FILE,
	OBJECT_KINDS,
};

enum epoch_step {
	EPOCH_OPENS,
	EPOCH_IS_OPEN,
	EPOCH_CLOSES,
};

enum io_flag {
	IO_READ = 0,
	IO_WRITE = 1,
	IO_COLLECTIVE = 2,
};

#define IO_POINTER ((word)RECORD_NULL)

/* call.c */
void before_timed(struct call *call);

/* poll.c */
void before_poll(struct call *call);
void after_poll(struct call *call, word answer);

/* lifetime.c */
bool library_is_running(void);
void after_init(struct call *call);
void after_finalize(struct call *call);
void after_session_init(struct call *call, word session);
void before_session_finalize(struct call *call, word session);
void before_abort(struct call *call, word comm, word errorcode);
void before_pcontrol(struct call *call, word level);

/* point_to_point.c */
void before_send(struct call *call, word comm, word dest, word tag, word count, word type);
void after_send(struct call *call);
void before_receive(struct call *call, word comm, word source, word tag, word count, word type,
		    word *status);
void before_exchange(struct call *call, word comm, word dest, word send_tag, word source,
		     word receive_tag, blocks sent, blocks received, word *status);
void before_matched_receive(struct call *call, word message, word count, word type, word *status);
void after_receive(struct call *call);
void after_partitioned(struct call *call, enum request_kind kind, word comm, word peer, word tag,
		       word partitions, word count, word type);
void before_probe(struct call *call, word comm, word source, word tag, word flag, word *status);
void after_probe(struct call *call, word flag, word message);

/* request.c */
void after_request(struct call *call);
void before_start(struct call *call, word count, word requests);
void before_cancel(struct call *call, word request);

/* completion.c */
void before_wait(struct call *call, word request, word *status);
void before_wait_all(struct call *call, word count, word requests, word *statuses);
void after_wait(struct call *call);
void before_choice(struct call *call, bool is_poll, word count, word requests, word status_count,
		   word *statuses);
void after_all(struct call *call, word flag);
void after_any(struct call *call, word flag, word index);
void after_some(struct call *call, word count, word indices);
void before_request_free(struct call *call, word request);

/* collective.c */
void before_barrier(struct call *call, word comm);
void before_broadcast(struct call *call, word comm, word root, blocks data);
void before_reduce(struct call *call, word comm, word root, blocks data);
void before_all_reduce(struct call *call, word comm, bool is_exclusive, blocks data);
void before_reduce_scatter(struct call *call, word comm, blocks received);
void before_gather(struct call *call, word comm, word root, word send_buffer, blocks sent,
		   blocks received);
void before_scatter(struct call *call, word comm, word root, word receive_buffer, blocks sent,
		    blocks received);
void before_all_gather(struct call *call, word comm, word send_buffer, blocks sent,
		       blocks received);
void before_all_to_all(struct call *call, word comm, word send_buffer, blocks sent,
		       blocks received);
void before_neighbors(struct call *call, word comm, bool is_gather, blocks sent, blocks received);

/* constructors.c */
void before_constructor(struct call *call, word comm);
void after_copy(struct call *call, enum object_kind kind, word made, word name);
void after_subset(struct call *call, word comm, word color, word made);
void after_group_subset(struct call *call, word comm, word tag, word made);
void after_from_groups(struct call *call, word text_tag, word made);
void after_intercomm(struct call *call, word leader, word peer_comm, word remote_leader, word tag,
		     word made);
void after_connect(struct call *call, word root, word port, word made);
void after_join(struct call *call, word made);
void before_free(struct call *call, enum object_kind kind, word address);
void after_free(struct call *call);
void after_name(struct call *call, enum object_kind kind, word handle, word name);

/* spawn.c */
void before_spawn(struct call *call, word comm, word root, word info, word *command, word *argv);
void before_spawn_multiple(struct call *call, word comm, word root, word count, word infos,
			   word *commands, word *argvs);
void after_spawn(struct call *call, word made);

/* one_sided.c */
void before_access(struct call *call, word window, word target, blocks put, blocks got);
void before_fetch(struct call *call, word window, word target, word op, blocks put, blocks got);
void before_fence(struct call *call, word window);
void before_epoch(struct call *call, word window, enum epoch_step step);
void before_target_epoch(struct call *call, word window, word target, enum epoch_step step);
void before_exposure(struct call *call, word window, enum epoch_step step);
void after_exposure_test(struct call *call, word window, word flag);

/* io.c */
void before_file_collective(struct call *call, word file);
void before_io(struct call *call, word file, int flags, word offset, blocks data, word *status);
void before_io_end(struct call *call, word file, word *status);
void after_io(struct call *call);

/* For a call that is left by an exception or a longjmp. Its result is a failure. */
void abandon_receive(struct call *call);
void abandon_wait(struct call *call);
void abandon_choice(struct call *call);
void abandon_poll(struct call *call);
