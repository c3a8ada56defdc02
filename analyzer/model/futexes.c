/*
 * Tells the wait for a lock from the wait for an event, which are one system call.
 *
 * The value that the waiter expects shows most of it. A contended mutex holds 2, in glibc and in
 * Rust, and the two words of glibc's rwlock hold 2 or 3. Barriers and conditions wait on a counter,
 * which passes through 2 and 3 as well, but only once. So a lower value before the wait shows a
 * counter, and a higher one after it corrects the guess.
 */
#include <linux/futex.h>

#include "analyzer/model/engine.h"

#define MAX_TID (1U << 22)
/* A reader of Rust's RwLock finds it write-locked, with "readers wait" set. */
#define RUST_READERS_WAIT 0x7fffffffU
/* Counters are forgotten when there are more, so that a model can be fed for ever. */
#define MAX_COUNTERS 65536
/* A value beyond this one is no count that began at 2, but another use of the memory. */
#define MAX_COUNT_STEP 1024

struct mistake {
	uint64_t begin_ns, end_ns;
};

/* The last wait on a futex, if it expected a low value. */
struct counter {
	int32_t pid;
	uint64_t address;
	int command;
	uint32_t value;
	bool has_moved_on;       /* a wait for that value has ended */
	uint64_t guessed_ns;     /* since when it is taken for a lock and may be a counter, or 0 */
	struct mistake mistaken; /* such a time that later waits have refuted */
};

static guint hash_counter(gconstpointer key)
{
	const struct counter *counter = key;
	return (guint)(counter->address >> 2) * 31 + (guint)counter->pid;
}

static gboolean is_same_counter(gconstpointer left, gconstpointer right)
{
	const struct counter *a = left, *b = right;
	return a->pid == b->pid && a->address == b->address;
}

GHashTable *qp_futex_counters_create(void)
{
	return g_hash_table_new_full(hash_counter, is_same_counter, g_free, NULL);
}

/* A robust mutex holds its owner's id. */
static bool holds_an_owner(uint32_t value)
{
	uint32_t owner = value & FUTEX_TID_MASK;
	return (value & FUTEX_WAITERS) && owner && owner <= MAX_TID;
}

static bool continues_a_count(const struct counter *known, const struct counter *wait)
{
	return known && known->command == wait->command &&
	       (known->value < wait->value ||
		(known->value == wait->value && !known->has_moved_on));
}

static void remember(GHashTable *counters, const struct counter *wait)
{
	if (g_hash_table_size(counters) == MAX_COUNTERS)
		g_hash_table_remove_all(counters);
	g_hash_table_add(counters, g_memdup2(wait, sizeof(*wait)));
}

static bool waits_for_lock(GHashTable *counters, struct counter wait, uint64_t time_ns)
{
	if (wait.command == FUTEX_LOCK_PI || wait.command == FUTEX_LOCK_PI2)
		return true;
	if (wait.command != FUTEX_WAIT && wait.command != FUTEX_WAIT_BITSET)
		return false;
	struct counter *known = g_hash_table_lookup(counters, &wait);
	bool counts = continues_a_count(known, &wait);
	if (wait.value == 2 || (wait.value == 3 && wait.command == FUTEX_WAIT_BITSET))
		wait.guessed_ns = counts ? known->guessed_ns : time_ns;
	if (counts && known->guessed_ns && !wait.guessed_ns && wait.value <= MAX_COUNT_STEP)
		known->mistaken = (struct mistake){ known->guessed_ns, time_ns };
	if (known) {
		wait.mistaken = known->mistaken;
		*known = wait;
	} else if (wait.value <= 3) {
		remember(counters, &wait);
	}
	return wait.guessed_ns || holds_an_owner(wait.value) || wait.value == RUST_READERS_WAIT;
}

static bool was_mistaken(const struct qp_model *model, struct counter like, uint64_t time_ns)
{
	const struct counter *known = g_hash_table_lookup(model->futex_counters, &like);
	return known && known->mistaken.begin_ns <= time_ns && time_ns < known->mistaken.end_ns;
}

bool qp_model_lock_was_counter(const struct qp_model *model, int32_t pid, uint64_t lock,
			       uint64_t time_ns)
{
	uint64_t second_word = lock + sizeof(uint32_t);
	return was_mistaken(model, (struct counter){ pid, .address = lock }, time_ns) ||
	       (second_word % sizeof(uint64_t) &&
		was_mistaken(model, (struct counter){ pid, .address = second_word }, time_ns));
}

const char *qp_futex_enter(struct qp_model *model, struct qp_task *task,
			   const struct qp_record *record)
{
	struct counter wait = { task->thread.pid, record->futex.address,
				(int)record->futex.operation & FUTEX_CMD_MASK,
				.value = record->futex.value };
	task->counter = wait.value == 2 || wait.value == 3 ? wait.address : 0;
	if (!waits_for_lock(model->futex_counters, wait, record->time_ns))
		return g_intern_static_string("futex");
	/* An rwlock's writers wait on the word after the one that its readers wait on. */
	bool is_second_word = wait.value == 3 && wait.address % sizeof(uint64_t);
	task->lock = wait.address - (is_second_word ? sizeof(uint32_t) : 0);
	return g_intern_static_string(QP_SYSCALL_FUTEX_LOCK);
}

void qp_futex_exit(struct qp_model *model, struct qp_task *task)
{
	struct counter like = { task->thread.pid, .address = task->counter };
	struct counter *known =
		task->counter ? g_hash_table_lookup(model->futex_counters, &like) : NULL;
	if (known)
		known->has_moved_on = true;
	task->lock = task->counter = 0;
}
