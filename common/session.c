#include "common/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/choice.h"
#include "common/futex.h"
#include "records.h"

struct session *session_map(const char *folder)
{
	char path[PATH_MAX];
	struct stat status;
	struct session *session = MAP_FAILED;

	snprintf(path, sizeof(path), "%s/" SESSION_CONTROL_FILE, folder);

	int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

	if (file < 0)
		return NULL;
	if (fstat(file, &status) == 0 && status.st_size == sizeof(*session))
		session = mmap(NULL, sizeof(*session), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	if (session == MAP_FAILED)
		return NULL;
	if (session->magic == SESSION_MAGIC)
		return session;
	session_unmap(session);
	return NULL;
}

void session_unmap(struct session *session)
{
	munmap(session, sizeof(*session));
}

bool file_size_is_allowed(size_t bytes)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes)
		return true;
	errno = EFBIG;
	return false;
}

void session_wake_sampler(struct session *session)
{
	atomic_fetch_add(&session->sampler.doorbell, 1);
	futex_wake(&session->sampler.doorbell);
}

void session_wake_recorder(struct session *session)
{
	atomic_fetch_add(&session->doorbell, 1);
	futex_wake(&session->doorbell);
}

/* The kernel tells only the first who asks that the holder died, so `gone` remembers it. */
static bool holder_is_gone(pthread_mutex_t *alive, _Atomic uint32_t *gone)
{
	if (atomic_load(gone))
		return true;

	int result = pthread_mutex_trylock(alive);

	if (result == EOWNERDEAD) {
		atomic_store(gone, 1);
		pthread_mutex_consistent(alive);
	}
	if (result == 0 || result == EOWNERDEAD)
		pthread_mutex_unlock(alive);
	return atomic_load(gone);
}

bool session_recorder_is_gone(struct session *session)
{
	return holder_is_gone(&session->recorder_alive, &session->recorder_gone);
}

bool session_supervisor_is_gone(struct session *session)
{
	return holder_is_gone(&session->supervisor_alive, &session->supervisor_gone);
}

static struct mailbox_slot *take_free_slot(struct session *session)
{
	for (int index = 0; index < MAILBOX_SLOTS; index++) {
		uint32_t expected = SLOT_FREE;

		if (atomic_compare_exchange_strong(&session->mailbox[index].state, &expected,
						   SLOT_WRITING))
			return &session->mailbox[index];
	}
	return NULL;
}

static struct mailbox_slot *await_free_slot(struct session *session)
{
	int64_t deadline_ns = host_ns() + STALL_LIMIT_NS;
	struct mailbox_slot *slot;

	while (!(slot = take_free_slot(session))) {
		if (atomic_load(&session->mailbox_stuck) || session_recorder_is_gone(session))
			break;
		if (host_ns() > deadline_ns)
			atomic_store(&session->mailbox_stuck, 1);
		futex_wait(&session->mailbox_stuck, 0, NS_PER_MS);
	}
	return slot;
}

void session_post(struct session *session, uint32_t image, struct fact fact)
{
	int saved_errno = errno;
	uint64_t ticks = ticks_read(session->use_counter);
	struct mailbox_slot *slot = await_free_slot(session);

	if (slot) {
		fact_pack(slot->record, fact_words(fact, MAILBOX_SLOT_WORDS), fact, image, ticks);
		/* Pairs with the acquire in the recorder's read_mailbox(). */
		atomic_store_explicit(&slot->state, SLOT_READY, memory_order_release);
		session_wake_recorder(session);
	} else {
		atomic_fetch_add(&session->lost_facts, 1);
	}
	errno = saved_errno;
}

/* The link reads pid:[NUMBER]. A raw call, which `-t osrt` does not take for the program's. */
int64_t own_pid_namespace(void)
{
	char link[32] = "";

	syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/pid", link, sizeof(link) - 1);
	return strtoll(link + strlen("pid:["), NULL, 10);
}

void session_notify_sampler(struct session *session, const struct image_notice *notice)
{
	struct image_notice *slot = &session->notices[notice->image % IMAGE_NOTICES];

	atomic_store(&slot->image, 0);
	slot->pid = notice->pid;
	slot->pid_namespace = notice->pid_namespace;
	slot->start_ticks = notice->start_ticks;
	/* Pairs with the load in the sampler's add_new_images(). */
	atomic_store(&slot->image, notice->image);
}

void session_post_child_ended(struct session *session, pid_t pid, int wait_status)
{
	session_post(session, 0,
		     FACT_CHILD_ENDED(.pid = pid, .pid_namespace = own_pid_namespace(),
				      .wait_status = wait_status));
}

void session_post_untraceable(struct session *session, const char *choice, const char *path,
			      enum executable_kind kind, bool is_spawned)
{
	uint32_t sources = 0;

	session_post(session, 0, FACT_PROGRAM_SEEN(.name = base_name(path)));
	if (choice_match(choice, base_name(path), &sources))
		session_post(session, 0,
			     FACT_UNTRACEABLE(.kind = kind, .program = base_name(path),
					      .pid = is_spawned ? RECORD_NULL : getpid(),
					      .pid_namespace = own_pid_namespace()));
}
