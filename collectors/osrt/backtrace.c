#include "collectors/osrt/backtrace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "collectors/core/writer.h"
#include "common/futex.h"
#include "common/snapshots.h"

#define EXIT_WAIT_NS (500 * NS_PER_MS)

enum {
	/* The sampler comes by itself, and is only woken when this many slots are taken. */
	WAKE_AT_SLOT = SNAPSHOT_SLOTS / 8,
};

static struct snapshots *snapshots;
static _Atomic int64_t pid_namespace;
static _Atomic pid_t known_pid; /* the sampler was woken to read this process's mappings */

bool backtrace_start(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" SNAPSHOTS_FILE, trace_core_session_folder());

	int file = open(path, O_RDWR | O_CLOEXEC);

	if (file < 0)
		return false;
	snapshots = mmap(NULL, sizeof(*snapshots), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	if (snapshots == MAP_FAILED)
		snapshots = NULL;
	if (!snapshots)
		trace_core_note(
			SEVERITY_INFO, "no-backtraces", RECORD_NULL,
			"long calls have no backtraces: the program could not map the sampler's file");
	return snapshots;
}

/* The registers that a callee preserves are all that unwinding needs. */
__attribute__((noinline)) static void fill(struct snapshot *snapshot)
{
#if defined(__x86_64__)
	__asm__ volatile("movq %%rbx, 3*8(%0); movq %%rbp, 6*8(%0); movq %%rsp, 7*8(%0);"
			 "movq %%r12, 12*8(%0); movq %%r13, 13*8(%0); movq %%r14, 14*8(%0);"
			 "movq %%r15, 15*8(%0); leaq 0(%%rip), %%rax; movq %%rax, 16*8(%0)"
			 :
			 : "D"(snapshot->registers)
			 : "rax", "memory");
#endif
	struct iovec copy = {snapshot->stack, sizeof(snapshot->stack)};
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec stack = {(void *)snapshot->registers[REGISTER_SP], sizeof(snapshot->stack)};
	/* The kernel stops at the end of the stack, where memcpy would fault. */
	long bytes = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &copy, 1, &stack, 1, 0);

	snapshot->stack_bytes = bytes > 0 ? (uint64_t)bytes : 0;
}

void backtrace_take(event_ref event)
{
	if (!snapshots->is_served)
		return;
	for (int slot = 0; slot < SNAPSHOT_SLOTS; slot++) {
		struct snapshot *snapshot = &snapshots->slots[slot];
		uint32_t state = SLOT_FREE;

		if (snapshots->states[slot] != SLOT_FREE ||
		    !atomic_compare_exchange_strong(&snapshots->states[slot], &state, SLOT_WRITING))
			continue;

		pid_t pid = getpid();

		snapshot->event = event;
		snapshot->image = trace_core_writer->ring->image;
		snapshot->pid = pid;
		/* A forked child may be in a new namespace. */
		if (known_pid != pid)
			pid_namespace = own_pid_namespace();
		snapshot->pid_namespace = pid_namespace;
		fill(snapshot);
		/* Pairs with the acquire in backtraces_drain(), for the snapshot. */
		atomic_store_explicit(&snapshots->states[slot], SLOT_READY, memory_order_release);
		if (atomic_exchange(&known_pid, pid) != pid || slot == WAKE_AT_SLOT)
			session_wake_sampler(trace_core_session());
		return;
	}
	atomic_fetch_add(&snapshots->lost, 1);
}

static bool has_unread_snapshot(pid_t pid)
{
	for (int slot = 0; slot < SNAPSHOT_SLOTS; slot++)
		if (snapshots->states[slot] == SLOT_READY && snapshots->slots[slot].pid == pid)
			return true;
	return false;
}

/* Once the process is gone, nobody can tell which library an address was in. */
__attribute__((destructor)) static void await_sampler(void)
{
	int64_t deadline_ns = host_ns() + EXIT_WAIT_NS;
	pid_t pid = getpid();

	for (int64_t left_ns = EXIT_WAIT_NS; known_pid == pid && left_ns > 0;
	     left_ns = deadline_ns - host_ns()) {
		uint32_t rounds = snapshots->rounds;

		if (!snapshots->is_served || !has_unread_snapshot(pid))
			break;
		session_wake_sampler(trace_core_session());
		futex_wait(&snapshots->rounds, rounds, left_ns);
	}
}
