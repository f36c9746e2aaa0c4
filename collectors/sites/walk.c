#include "collectors/sites/walk.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/core/collector.h"
#include "collectors/core/object.h"
#include "collectors/sites/code.h"
#include "common/frame_rule.h"

#define SPREAD UINT64_C(0x9e3779b97f4a7c15)

enum {
	CACHE_BITS = 11,
	/* A thread's first frame is at most this far below what lies above its stack. */
	TOP_BYTES = 256 * 1024,
};

/* Threads share these without a lock. `check` is made of the address and the words, so an entry
 * that is being written matches no address. */
struct cached_rule {
	_Atomic uint64_t check;
	_Atomic uint64_t words[2];
};

/* With one entry for each hash, a few frames of every deep stack would keep displacing each other.
 */
static struct rule_pair {
	_Alignas(64) struct cached_rule newer;
	struct cached_rule older;
} cache[1 << CACHE_BITS];

union packed_rule {
	struct frame_rule rule;
	uint64_t words[2];
};

/* The part of this thread's own stack that walks have been through. A coroutine's stack is never
 * kept here, since it may be freed. */
static FAST_THREAD_LOCAL struct {
	uintptr_t low;
	uintptr_t size;
} own_stack;

struct position {
	struct frame_registers at;
	uintptr_t readable_page;
};

static uint64_t check_of(uint64_t key, union packed_rule packed)
{
	return key ^ (packed.words[0] * SPREAD + packed.words[1]) * SPREAD;
}

static inline bool read_cached(const struct cached_rule *cached, uint64_t key,
			       union packed_rule *packed)
{
	packed->words[0] = atomic_load_explicit(&cached->words[0], memory_order_relaxed);
	packed->words[1] = atomic_load_explicit(&cached->words[1], memory_order_relaxed);
	return atomic_load_explicit(&cached->check, memory_order_relaxed) == check_of(key, *packed);
}

static void write_cached(struct cached_rule *cached, uint64_t check, union packed_rule packed)
{
	atomic_store_explicit(&cached->words[0], packed.words[0], memory_order_relaxed);
	atomic_store_explicit(&cached->words[1], packed.words[1], memory_order_relaxed);
	atomic_store_explicit(&cached->check, check, memory_order_relaxed);
}

static __attribute__((noinline)) struct frame_rule
older_or_new_rule(struct rule_pair *pair, uint64_t key, uintptr_t address)
{
	union packed_rule packed;
	struct code code;

	if (read_cached(&pair->older, key, &packed))
		return packed.rule;
	read_cached(&pair->newer, key, &packed);
	write_cached(&pair->older, pair->newer.check, packed);

	struct unwind_tables tables = {code_at(address, &code) ? code.unwind_header : NULL, 0,
				       UINTPTR_MAX};

	packed = (union packed_rule){frame_rule_at(tables, address)};
	write_cached(&pair->newer, check_of(key, packed), packed);
	return packed.rule;
}

static inline struct frame_rule rule_at(uintptr_t address, uint64_t unloads)
{
	uint64_t key = address + unloads * SPREAD;
	struct rule_pair *pair = &cache[address * SPREAD >> (64 - CACHE_BITS)];
	union packed_rule packed;

	if (likely(read_cached(&pair->newer, key, &packed)))
		return packed.rule;
	return older_or_new_rule(pair, key, address);
}

/* The kernel reads the mask before it finds that the request means nothing. Unlike
 * process_vm_readv(), no container forbids this call. */
__attribute__((noinline)) bool memory_is_readable(uintptr_t address)
{
	int saved_errno = errno;
	bool was_read = address >= SMALLEST_PAGE_BYTES &&
			syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) < 0 &&
			errno == EINVAL;

	errno = saved_errno;
	return was_read;
}

__attribute__((no_sanitize("address"))) static inline bool load(void *context, uintptr_t address,
								uintptr_t *value)
{
	struct position *position = context;

	if (unlikely(address % sizeof(*value) || address < position->at.sp))
		return false;
	if (unlikely(address - own_stack.low >= own_stack.size) &&
	    address / SMALLEST_PAGE_BYTES != position->readable_page) {
		if (!memory_is_readable(address))
			return false;
		position->readable_page = address / SMALLEST_PAGE_BYTES;
	}
	*value = *(const uintptr_t *)address_pointer(address);
	return true;
}

static inline uintptr_t without_signature(uintptr_t address)
{
#if defined(__aarch64__)
	register uintptr_t link __asm__("x30") = address;

	/* xpaclri, which does nothing on a processor without pointer authentication. */
	__asm__("hint #7" : "+r"(link));
	return link;
#else
	return address;
#endif
}

static inline bool step(struct position *position, struct frame_rule rule)
{
	if (!frame_step(&position->at, rule, load, position))
		return false;
	position->at.pc = without_signature(position->at.pc);
	return true;
}

/* Above the main thread's stack are the kernel's random bytes, and above any other's is the
 * thread's descriptor. */
static void learn_stack(uintptr_t low, uintptr_t high)
{
	int saved_errno = errno;

	if (getauxval(AT_RANDOM) - high < TOP_BYTES || pthread_self() - high < TOP_BYTES) {
		own_stack.low = low;
		own_stack.size = high - low;
	}
	errno = saved_errno;
}

__attribute__((noinline)) void walk_stack(struct walk *walk)
{
	uint64_t unloads = trace_core_unloads;
	struct position position = {0};
	struct frame_rule rule;
	int count = 0;

	/* The frame pointer comes first, as it may be chosen for one of the outputs. */
#if defined(__x86_64__)
	__asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
			 : "=r"(position.at.pc), "=r"(position.at.sp), "=r"(position.at.fp));
#elif defined(__aarch64__)
	__asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ."
			 : "=r"(position.at.pc), "=r"(position.at.sp), "=r"(position.at.fp)
			 :
			 : "x30");
#endif
	uintptr_t low = position.at.sp;

	/* A return address may already be in the next function. */
	while ((rule = rule_at(position.at.pc - 1, unloads)).base >= BASE_SP &&
	       count < CODE_PATH_MAX_FRAMES && step(&position, rule))
		walk->addresses[count++] = position.at.pc;
	walk->count = count;
	walk->is_whole = rule.base == BASE_NONE;
	if (unlikely(walk->is_whole && (!own_stack.size || low < own_stack.low)))
		learn_stack(low, position.at.sp);
}
