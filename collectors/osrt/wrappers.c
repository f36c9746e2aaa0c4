/* The functions that are wrapped. Each wrapper has the C library's name only as its symbol, so the
 * headers' prototypes, macros and redirections do not matter. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>

#include "collectors/core/intercept.h"
#include "collectors/osrt/calls.h"
#include "collectors/osrt/tallies.h"

#define IO .type = TYPE_OSRT_IO
#define LOCK .type = TYPE_OSRT_LOCK, .subject = ON_ADDRESS
#define WAIT .type = TYPE_OSRT_WAIT
#define WAIT_AT WAIT, .subject = ON_ADDRESS
#define DESCRIPTOR(index) IO, .subject = ON_DESCRIPTOR, .argument = (index)
#define STREAM(index) IO, .subject = ON_STREAM, .argument = (index)
#define PATH(index) IO, .subject = ON_PATH, .argument = (index)

#define WORDS raw a, raw b, raw c, raw d, raw e, raw f
#define SYMBOL(symbol, parameters)                                                                 \
	EXPORTED raw wrap_##symbol parameters __asm__(#symbol);                                    \
	raw wrap_##symbol parameters
#define TIMED(call, ...) call_timed(call, (const raw[6]){__VA_ARGS__}, __builtin_return_address(0))

/* The section lists all calls, so that each is looked up before a signal handler can need it. */
#define DESCRIBE(id, shown, called, ...)                                                           \
	static struct call call_##id = {.name = #shown, .symbol = #called, __VA_ARGS__};           \
	static struct call *listed_##id __attribute__((used, section("osrt_calls"))) = &call_##id;

#define WRAP_AS(shown, symbol, ...)                                                                \
	DESCRIBE(symbol, shown, symbol, __VA_ARGS__)                                               \
	SYMBOL(symbol, (WORDS))                                                                    \
	{                                                                                          \
		return TIMED(&call_##symbol, a, b, c, d, e, f);                                    \
	}
#define WRAP(name, ...) WRAP_AS(name, name, __VA_ARGS__)
/* Variants for large files and for _FORTIFY_SOURCE go by the name in the program's source. */
#define WRAP_64(name, ...) WRAP(name, __VA_ARGS__) WRAP_AS(name, name##64, __VA_ARGS__)
#define WRAP_CHECKED(name, ...) WRAP(name, __VA_ARGS__) WRAP_AS(name, __##name##_chk, __VA_ARGS__)

/* A lock that is free costs one try, and is neither timed nor counted. */
#define WRAP_TRIED(name, try, type, busy, gives)                                                   \
	DESCRIBE(name, name, name, LOCK, .result = (gives))                                        \
	SYMBOL(name, (__typeof__(type) *lock))                                                     \
	{                                                                                          \
		int result = try(lock);                                                            \
                                                                                                   \
		return likely(result != (busy)) ? result : TIMED(&call_##name, (raw)lock);         \
	}
#define WRAP_LOCK(name, try, type) WRAP_TRIED(name, try, type, EBUSY, GIVES_ERROR)

/* The call is the target's. The source gets its bytes under a name of their own. */
#define WRAP_COPY(shown, symbol, from, to)                                                         \
	DESCRIBE(symbol, shown, symbol, DESCRIPTOR(to), .result = GIVES_SIZE)                      \
	SYMBOL(symbol, (WORDS))                                                                    \
	{                                                                                          \
		static const struct call source = {.name = #shown " (read)", DESCRIPTOR(from)};    \
		raw result = TIMED(&call_##symbol, a, b, c, d, e, f);                              \
                                                                                                   \
		if (result >= 0)                                                                   \
			call_counted(&source, (const raw[6]){a, b, c, d, e, f}, result);           \
		return result;                                                                     \
	}

/* A character that fits into the stream's buffer is not worth two readings of the clock. */
#define WRAP_PUT(name, called, parameters, stream)                                                 \
	DESCRIBE(name, name, called, STREAM(1), .result = GIVES_CHARACTER)                         \
	SYMBOL(name, parameters)                                                                   \
	{                                                                                          \
		if ((stream)->_IO_write_ptr >= (stream)->_IO_write_end)                            \
			return TIMED(&call_##name, character, (raw)(stream));                      \
                                                                                                   \
		raw result = call_next(&call_##name)(character, (raw)(stream), 0, 0, 0, 0);        \
                                                                                                   \
		call_counted(&call_##name, (const raw[6]){character, (raw)(stream)},               \
			     (int)result >= 0);                                                    \
		return result;                                                                     \
	}

/* Not timed: these only change what a descriptor means. `change` may use `result`. */
#define FOLLOW(name, change)                                                                       \
	DESCRIBE(name, name, name, .result = GIVES_NOTHING)                                        \
	SYMBOL(name, (WORDS))                                                                      \
	{                                                                                          \
		libc_function next = call_next(&call_##name);                                      \
		raw result = next ? next(a, b, c, d, e, f) : (errno = ENOSYS, -1);                 \
                                                                                                   \
		change;                                                                            \
		return result;                                                                     \
	}

static void pair_changed(raw result, raw pair)
{
	for (int index = 0; (int)result == 0 && index < 2; index++)
		descriptor_changed(
			((const int *)pair)[index]); /* NOLINT(performance-no-int-to-ptr) */
}

/* clang-format off */
WRAP_64(open,			PATH(0), .result = GIVES_DESCRIPTOR)
WRAP_AS(open, __open_2,		PATH(0), .result = GIVES_DESCRIPTOR)
WRAP_AS(open, __open64_2,	PATH(0), .result = GIVES_DESCRIPTOR)
WRAP_64(openat,			PATH(1), .result = GIVES_DESCRIPTOR)
WRAP_AS(openat, __openat_2,	PATH(1), .result = GIVES_DESCRIPTOR)
WRAP_AS(openat, __openat64_2,	PATH(1), .result = GIVES_DESCRIPTOR)
WRAP_64(creat,			PATH(0), .result = GIVES_DESCRIPTOR)
WRAP_64(stat,			PATH(0), .result = GIVES_STATUS)
WRAP_64(lstat,			PATH(0), .result = GIVES_STATUS)
WRAP_AS(stat, __xstat,		PATH(1), .result = GIVES_STATUS)
WRAP_AS(stat, __xstat64,	PATH(1), .result = GIVES_STATUS)
WRAP_AS(lstat, __lxstat,	PATH(1), .result = GIVES_STATUS)
WRAP_AS(lstat, __lxstat64,	PATH(1), .result = GIVES_STATUS)
WRAP_64(fstatat,		PATH(1), .result = GIVES_STATUS)
WRAP(statx,			PATH(1), .result = GIVES_STATUS)
WRAP(access,			PATH(0), .result = GIVES_STATUS)
WRAP(mkdir,			PATH(0), .result = GIVES_STATUS)
WRAP(unlink,			PATH(0), .result = GIVES_STATUS)
WRAP(rename,			PATH(0), .result = GIVES_STATUS)

WRAP(close,			DESCRIPTOR(0), .result = GIVES_STATUS, .closes = true)
WRAP_CHECKED(read,		DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_CHECKED(pread,		DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_AS(pread, pread64,		DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_AS(pread, __pread64_chk,	DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(readv,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_64(preadv,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(preadv2,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_AS(preadv2, preadv64v2,	DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(write,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_64(pwrite,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(writev,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_64(pwritev,		DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(pwritev2,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_AS(pwritev2, pwritev64v2,	DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_COPY(sendfile, sendfile, 1, 0)
WRAP_COPY(sendfile, sendfile64, 1, 0)
WRAP_COPY(copy_file_range, copy_file_range, 0, 2)
WRAP_COPY(splice, splice, 0, 2)
WRAP_64(fstat,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP_AS(fstat, __fxstat,	DESCRIPTOR(1), .result = GIVES_STATUS)
WRAP_AS(fstat, __fxstat64,	DESCRIPTOR(1), .result = GIVES_STATUS)
WRAP(fsync,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP(fdatasync,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP_64(ftruncate,		DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP_64(posix_fallocate,	DESCRIPTOR(0), .result = GIVES_ERROR)
WRAP_64(fallocate,		DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP_64(fcntl,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP(flock,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP_64(lockf,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP(ioctl,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP(msync,			IO, .result = GIVES_STATUS)

WRAP(accept,			DESCRIPTOR(0), .result = GIVES_DESCRIPTOR)
WRAP(accept4,			DESCRIPTOR(0), .result = GIVES_DESCRIPTOR)
WRAP(connect,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP_CHECKED(recv,		DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP_CHECKED(recvfrom,		DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(recvmsg,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(send,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(sendto,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(sendmsg,			DESCRIPTOR(0), .result = GIVES_SIZE)
WRAP(recvmmsg,			DESCRIPTOR(0), .result = GIVES_STATUS)
WRAP(sendmmsg,			DESCRIPTOR(0), .result = GIVES_STATUS)

WRAP_64(fopen,			PATH(0), .result = GIVES_STREAM)
WRAP(fclose,			STREAM(0), .result = GIVES_STATUS, .closes = true)
WRAP(fflush,			STREAM(0), .result = GIVES_STATUS)
WRAP(fread,			STREAM(3), .result = GIVES_ITEMS, .extra = 1)
WRAP_AS(fread, __fread_chk,	STREAM(4), .result = GIVES_ITEMS, .extra = 2)
WRAP(fwrite,			STREAM(3), .result = GIVES_ITEMS, .extra = 1)
WRAP(fgets,			STREAM(2), .result = GIVES_LINE)
WRAP_AS(fgets, __fgets_chk,	STREAM(3), .result = GIVES_LINE)
WRAP(fputs,			STREAM(1), .result = GIVES_STATUS_OF_LINE)
WRAP(fflush_unlocked,		STREAM(0), .result = GIVES_STATUS)
WRAP(fread_unlocked,		STREAM(3), .result = GIVES_ITEMS, .extra = 1)
WRAP_AS(fread_unlocked, __fread_unlocked_chk, STREAM(4), .result = GIVES_ITEMS, .extra = 2)
WRAP(fwrite_unlocked,		STREAM(3), .result = GIVES_ITEMS, .extra = 1)
WRAP(fgets_unlocked,		STREAM(2), .result = GIVES_LINE)
WRAP_AS(fgets_unlocked, __fgets_unlocked_chk, STREAM(3), .result = GIVES_LINE)
WRAP(fputs_unlocked,		STREAM(1), .result = GIVES_STATUS_OF_LINE)
WRAP_PUT(fputc, fputc,		(raw character, FILE *file), file)
WRAP_PUT(putc, putc,		(raw character, FILE *file), file)
WRAP_PUT(putchar, putc,		(raw character), stdout)
WRAP(getline,			STREAM(2), .result = GIVES_SIZE)
WRAP(getdelim,			STREAM(3), .result = GIVES_SIZE)
WRAP_AS(getdelim, __getdelim,	STREAM(3), .result = GIVES_SIZE)
WRAP_CHECKED(vfprintf,		STREAM(0), .result = GIVES_INT_SIZE)
DESCRIBE(fprintf, fprintf, vfprintf,			STREAM(0), .result = GIVES_INT_SIZE)
DESCRIBE(checked_fprintf, fprintf, __vfprintf_chk,	STREAM(0), .result = GIVES_INT_SIZE)
DESCRIBE(printf, printf, vfprintf,			STREAM(0), .result = GIVES_INT_SIZE)
DESCRIBE(checked_printf, printf, __vfprintf_chk,	STREAM(0), .result = GIVES_INT_SIZE)
DESCRIBE(puts, puts, puts,				STREAM(1), .result = GIVES_INT_SIZE)

WRAP_CHECKED(poll,		WAIT, .result = GIVES_STATUS)
WRAP_CHECKED(ppoll,		WAIT, .result = GIVES_STATUS)
WRAP(select,			WAIT, .result = GIVES_STATUS)
WRAP(pselect,			WAIT, .result = GIVES_STATUS)
WRAP(epoll_wait,		WAIT, .result = GIVES_STATUS)
WRAP(epoll_pwait,		WAIT, .result = GIVES_STATUS)
WRAP_64(aio_suspend,		WAIT, .result = GIVES_STATUS)
WRAP(getaddrinfo,		WAIT, .result = GIVES_NOTHING)
WRAP(sleep,			WAIT, .result = GIVES_NOTHING)
WRAP(usleep,			WAIT, .result = GIVES_STATUS)
WRAP(nanosleep,			WAIT, .result = GIVES_STATUS)
WRAP(clock_nanosleep,		WAIT, .result = GIVES_ERROR)
WRAP(pause,			WAIT, .result = GIVES_STATUS)
WRAP(sigsuspend,		WAIT, .result = GIVES_STATUS)
WRAP(sigwait,			WAIT, .result = GIVES_ERROR)
WRAP(sigwaitinfo,		WAIT, .result = GIVES_STATUS)
WRAP(sigtimedwait,		WAIT, .result = GIVES_STATUS)
WRAP(wait,			WAIT, .result = GIVES_STATUS)
WRAP(wait3,			WAIT, .result = GIVES_STATUS)
WRAP(wait4,			WAIT, .result = GIVES_STATUS)
WRAP(waitid,			WAIT, .result = GIVES_STATUS)
WRAP(waitpid,			WAIT, .result = GIVES_STATUS)
WRAP(system,			WAIT, .result = GIVES_STATUS)
WRAP(pclose,			WAIT, .subject = ON_STREAM, .result = GIVES_STATUS, .closes = true)

WRAP(pthread_join,		WAIT, .result = GIVES_ERROR)
WRAP(pthread_timedjoin_np,	WAIT, .result = GIVES_ERROR)
WRAP(pthread_clockjoin_np,	WAIT, .result = GIVES_ERROR)
WRAP(pthread_barrier_wait,	WAIT_AT, .result = GIVES_NOTHING)
WRAP(pthread_cond_wait,		WAIT_AT, .result = GIVES_ERROR)
WRAP(pthread_cond_timedwait,	WAIT_AT, .result = GIVES_ERROR)
WRAP(pthread_cond_clockwait,	WAIT_AT, .result = GIVES_ERROR)
WRAP(sem_wait,			LOCK, .result = GIVES_STATUS)
WRAP(sem_timedwait,		LOCK, .result = GIVES_STATUS)
WRAP(sem_clockwait,		LOCK, .result = GIVES_STATUS)
WRAP(pthread_mutex_timedlock,	LOCK, .result = GIVES_ERROR)
WRAP(pthread_mutex_clocklock,	LOCK, .result = GIVES_ERROR)
WRAP(pthread_rwlock_timedrdlock, LOCK, .result = GIVES_ERROR)
WRAP(pthread_rwlock_timedwrlock, LOCK, .result = GIVES_ERROR)
WRAP(pthread_rwlock_clockrdlock, LOCK, .result = GIVES_ERROR)
WRAP(pthread_rwlock_clockwrlock, LOCK, .result = GIVES_ERROR)
WRAP_LOCK(pthread_mutex_lock,	 pthread_mutex_trylock, pthread_mutex_t)
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t)
WRAP(semop,			WAIT, .result = GIVES_STATUS)
WRAP(semtimedop,		WAIT, .result = GIVES_STATUS)

/* C11's threads give codes of their own, and no errno. */
WRAP(thrd_join,			WAIT, .result = GIVES_NOTHING)
WRAP(thrd_sleep,		WAIT, .result = GIVES_NOTHING)
WRAP(cnd_wait,			WAIT_AT, .result = GIVES_NOTHING)
WRAP(cnd_timedwait,		WAIT_AT, .result = GIVES_NOTHING)
WRAP(mtx_timedlock,		LOCK, .result = GIVES_NOTHING)
WRAP_TRIED(mtx_lock, mtx_trylock, mtx_t, thrd_busy, GIVES_NOTHING)

FOLLOW(dup,		descriptor_changed((int)result))
FOLLOW(dup2,		descriptor_changed((int)result))
FOLLOW(dup3,		descriptor_changed((int)result))
FOLLOW(socket,		descriptor_changed((int)result))
FOLLOW(eventfd,		descriptor_changed((int)result))
FOLLOW(pipe,		pair_changed(result, a))
FOLLOW(pipe2,		pair_changed(result, a))
FOLLOW(socketpair,	pair_changed(result, d))
FOLLOW(freopen,		all_descriptors_changed())
FOLLOW(freopen64,	all_descriptors_changed())
FOLLOW(closefrom,	all_descriptors_changed())
FOLLOW(close_range,	all_descriptors_changed())
DESCRIBE(closedir, closedir, closedir, .result = GIVES_NOTHING)
/* clang-format on */

SYMBOL(closedir, (DIR * folder))
{
	int descriptor = folder ? dirfd(folder) : -1;
	raw result = call_next(&call_closedir)((raw)folder, 0, 0, 0, 0, 0);

	descriptor_changed(descriptor);
	return result;
}

/* A va_list is passed as its address, on x86-64 and on AArch64. */
#define WRAP_FORMATTING(symbol, parameters, call, ...)                                             \
	SYMBOL(symbol, parameters)                                                                 \
	{                                                                                          \
		va_list rest;                                                                      \
                                                                                                   \
		va_start(rest, format);                                                            \
                                                                                                   \
		raw result = TIMED(&(call), __VA_ARGS__, format, (raw)&rest);                      \
                                                                                                   \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

WRAP_FORMATTING(fprintf, (raw stream, raw format, ...), call_fprintf, stream)
WRAP_FORMATTING(__fprintf_chk, (raw stream, raw flag, raw format, ...), call_checked_fprintf,
		stream, flag)
WRAP_FORMATTING(printf, (raw format, ...), call_printf, (raw)stdout)
WRAP_FORMATTING(__printf_chk, (raw flag, raw format, ...), call_checked_printf, (raw)stdout, flag)

/* Each standard of C has a family of its own. */
#define WRAP_SCANNING(prefix)                                                                      \
	WRAP_AS(vfscanf, prefix##vfscanf, STREAM(0), .result = GIVES_FIELDS)                       \
	DESCRIBE(prefix##fscanf, fscanf, prefix##vfscanf, STREAM(0), .result = GIVES_FIELDS)       \
	DESCRIBE(prefix##scanf, scanf, prefix##vfscanf, STREAM(0), .result = GIVES_FIELDS)         \
	WRAP_FORMATTING(prefix##fscanf, (raw stream, raw format, ...), call_##prefix##fscanf,      \
			stream)                                                                    \
	WRAP_FORMATTING(prefix##scanf, (raw format, ...), call_##prefix##scanf, (raw)stdin)

WRAP_SCANNING(__isoc99_)
WRAP_SCANNING(__isoc23_)

/* The C library's function ignores the second argument. */
SYMBOL(puts, (raw text))
{
	return TIMED(&call_puts, text, (raw)stdout);
}

/* Not every glibc has these, or still shows them to dlsym(). Were they exported, a program would
 * take them to be there. */
/* clang-format off */
#define OPTIONAL(X) \
	X(stat) X(stat64) X(lstat) X(lstat64) X(fstat) X(fstat64) X(fstatat) X(fstatat64) \
	X(__xstat) X(__xstat64) X(__lxstat) X(__lxstat64) X(__fxstat) X(__fxstat64) \
	X(__isoc23_scanf) X(__isoc23_fscanf) X(__isoc23_vfscanf) \
	X(close_range) X(closefrom) X(aio_suspend) X(aio_suspend64) \
	X(pthread_clockjoin_np) X(pthread_cond_clockwait) X(pthread_mutex_clocklock) \
	X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) X(sem_clockwait)
/* clang-format on */
#define HIDE(symbol) __asm__(".hidden " #symbol);
#define NAME(symbol) #symbol,
#define WRAPPER(symbol) wrap_##symbol,

OPTIONAL(HIDE)

static const char *const optional_names[] = {OPTIONAL(NAME)};
static void *const optional_wrappers[][sizeof(optional_names) / sizeof(char *)] = {
	{OPTIONAL(WRAPPER)}};
static void *_Atomic optional_targets[sizeof(optional_names) / sizeof(char *)];

static int first_copy(const struct object *library)
{
	bool is_glibc = strstr(library->path, "/libc.so.") ||
			strstr(library->path, "/libpthread.so.") ||
			strstr(library->path, "/librt.so.");

	return is_glibc ? 0 : COPY_NONE;
}

static const struct interception optional = {
	INTERCEPTION_OF(SOURCE_OSRT, optional_names, optional_wrappers, optional_targets),
	.first_copy = first_copy};

INTERCEPT(&optional);

void *_Atomic *optional_target(const char *symbol)
{
	for (size_t index = 0; index < optional.name_count; index++)
		if (strcmp(symbol, optional_names[index]) == 0)
			return &optional_targets[index];
	return NULL;
}

extern struct call *__start_osrt_calls[] __attribute__((visibility("hidden")));
extern struct call *__stop_osrt_calls[] __attribute__((visibility("hidden")));

__attribute__((constructor)) static void on_load(void)
{
	for (struct call **call = __start_osrt_calls; call < __stop_osrt_calls; call++)
		call_next(*call);
	calls_start();
}
