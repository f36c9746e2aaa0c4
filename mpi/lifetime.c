/* The start and end of MPI, by MPI_Init or by sessions. */
#include "common/hash.h"
#include "mpi/constructors.h"
#include "mpi/event.h"
#include "mpi/members.h"

/* Under the lock. */
static struct word_table sessions;
static bool has_used_sessions;
static bool is_world_recorded;

static _Atomic int users; /* open sessions, and MPI_Init */

bool library_is_running(void)
{
	return users > 0;
}

static word session_world(word session)
{
	word group = 0;

	mpi.Group_from_session_pset(session, "mpi://WORLD", &group);
	return group;
}

word world_group(void)
{
	word group = 0;
	word session = 0;

	if (comm_world_handle == mpi.world) {
		mpi.Comm_group(mpi.world, &group);
		return group;
	}
	state_lock();
	for (uint32_t index = 0; sessions.count && !session; index++)
		session = sessions.entries[index].value ? sessions.entries[index].key : 0;
	state_unlock();
	return session ? session_world(session) : 0;
}

/* Frees `group`. */
static void record_world(word group)
{
	int rank = 0;
	int size = 0;

	mpi.Group_rank(group, &rank);
	mpi.Group_size(group, &size);
	mpi.Group_free((word)&group);
	state_lock();
	if (!is_world_recorded) {
		is_world_recorded = true;
		comm_world.rank = rank;
		comm_world.size = size;
		trace_core_set_rank(rank, size);
		comm_world.local_group = members_record_world(size);
		comm_record(&comm_world,
			    (struct lineage){.parent = RECORD_NULL, .link = RECORD_NULL});
		trace_core_record(FACT_MPI_NAME(.comm = COMM_WORLD, .name = "MPI_COMM_WORLD"));
	}
	state_unlock();
}

static void add_self(void)
{
	struct members members = members_of(mpi.self);
	struct lineage lineage = {COMM_WORLD, hash_word(UINT64_MAX, (uint64_t)comm_world.rank),
				  RECORD_NULL, false, NULL};

	trace_core_record(FACT_MPI_NAME(.comm = comm_add(mpi.self, &members.shape, lineage),
					.name = "MPI_COMM_SELF"));
}

void after_init(struct call *call)
{
	int level = mpi.thread_multiple;

	if (!call_succeeded(call))
		return;
	users++;
	comm_world_handle = mpi.world;
	record_world(world_group());
	add_self();
	spawn_find_parent();
	mpi.Query_thread((word)&level);
	if (level < mpi.thread_multiple && !has_used_sessions)
		state_is_shared = false;
}

void after_finalize(struct call *call)
{
	if (!call_succeeded(call) || comm_world_handle != mpi.world)
		return;
	comm_remove(comm_find(mpi.self), mpi.self);
	comm_world_handle = UINTPTR_MAX;
	users--;
}

/* Each session has a thread level of its own. */
void after_session_init(struct call *call, word session)
{
	if (!call_succeeded(call))
		return;
	users++;
	if (!state_is_shared)
		state_is_shared = true;
	state_lock();
	has_used_sessions = true;
	table_set(&sessions, handle_at(session), &sessions);

	bool needs_world = !is_world_recorded;

	state_unlock();

	word group = needs_world ? session_world(handle_at(session)) : 0;

	if (group)
		record_world(group);
}

void before_session_finalize(struct call *call, word session)
{
	before_timed(call);
	state_lock();
	if (session && table_find(&sessions, handle_at(session))) {
		table_remove(&sessions, handle_at(session));
		users--;
	}
	state_unlock();
}

/* MPICH aborts any communicator but the world by messages, and waits for ever on a member that
 * has meanwhile entered MPI_Finalize. So that call is not held up. */
void before_abort(struct call *call, word comm, word errorcode)
{
	before_timed(call);
	/* A launcher may kill the rank before it can exit with the code. */
	if (call->event)
		record_mpi_error(call->event,
				 (struct record_mpi_error){(int)errorcode, TEXT("aborted")});
	if (!mpi.is_mpich || handle_of(comm) == mpi.world)
		trace_core_settle();
}

static void pause_for_program(bool is_paused)
{
	static atomic_bool was_paused;

	capture_pause(PAUSED_BY_PROGRAM, is_paused);
	if (atomic_exchange(&was_paused, is_paused) != is_paused)
		trace_core_record(FACT_PAUSE(.is_paused = is_paused));
}

/* Both the call that pauses and the call that resumes are recorded. */
void before_pcontrol(struct call *call, word level)
{
	static atomic_flag has_paused;

	if ((int)level > 0)
		pause_for_program(false);
	before_timed(call);
	if ((int)level != 0)
		return;
	pause_for_program(true);
	if (!atomic_flag_test_and_set(&has_paused))
		trace_core_note(SEVERITY_INFO, PAUSED_CODE, RECORD_NULL,
				"the program paused recording with MPI_Pcontrol(0)");
}
