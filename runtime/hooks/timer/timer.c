/*
 * The signal is the one that glibc keeps for setuid() in threads. A program cannot block, wait
 * for, handle or reset it, and glibc's own handler ignores ours. The kernel raises it as the thread
 * returns to user code, so it interrupts no system call.
 */
#include "runtime/hooks/timer/timer.h"

#include <pthread.h>
#include <signal.h>

#include "runtime/hooks/system/libc.h"
#include "runtime/hooks/system/system.h"
#include "tracepoints/packed/blocks.h"

#define TICK_SIGNAL 33
#define HAS_RESTORER 0x04000000
#define MAX_TIMERS 32768

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* glibc refuses the signal, so its action is set by the system call. */
struct kernel_action {
	signal_handler *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static qp_tick_handler *handlers[QP_TIMER_USERS];
static signal_handler *libcs_handler;
static uint64_t period_ns;
static pthread_key_t end_key;
static bool is_running, are_all_held;
/* Each thread's timer plus one, or 0. Only the first `listed_count` were ever used. */
static int listed[MAX_TIMERS];
static unsigned listed_count;

static __thread __attribute__((tls_model("initial-exec"))) struct {
	enum {
		UNTIMED,
		TIMED,
		ENDED
	} state;
	int id;
	int *listing;
} own;

#if defined(__x86_64__)
/* Debuggers and unwinders know a signal's frame by exactly these instructions. */
__asm__(".text\n"
	"	nop\n"
	".hidden qp_timer_return\n"
	"qp_timer_return:\n"
	"	movq $15, %rax\n"
	"	syscall\n");
void qp_timer_return(void) __attribute__((visibility("hidden")));
#define RESTORER .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER, qp_timer_return
#else
#define RESTORER .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK, NULL
#endif

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_TIMER) {
		signal_handler *libcs = QP_LOAD(libcs_handler);
		if (libcs)
			libcs(number, info, context);
		return;
	}
	for (int user = 0; user < QP_TIMER_USERS; user++)
		if (handlers[user])
			handlers[user](context, 1 + (uint64_t)info->si_overrun);
}

/* glibc installs its handler as the first thread is created. */
static bool claim_signal(void)
{
	static const struct kernel_action ours = { on_signal, RESTORER, UINT64_MAX };
	struct kernel_action present;
	if (qp_syscall(SYS_rt_sigaction, TICK_SIGNAL, NULL, &present, sizeof(present.mask)) != 0)
		return false;
	if (present.handler == on_signal)
		return true;
	if (present.flags & SA_SIGINFO && (uintptr_t)present.handler > (uintptr_t)SIG_IGN)
		QP_STORE(libcs_handler, present.handler);
	return qp_syscall(SYS_rt_sigaction, TICK_SIGNAL, &ours, NULL, sizeof(ours.mask)) == 0;
}

static void set_period(int id, bool held)
{
	uint64_t ns = held || __atomic_load_n(&are_all_held, __ATOMIC_SEQ_CST) ? 0 : period_ns;
	struct timespec period = { (time_t)(ns / QP_SECOND), (long)(ns % QP_SECOND) };
	struct itimerspec setting = { period, period };
	qp_syscall(SYS_timer_settime, id, 0, &setting, NULL);
}

static int *list(int id)
{
	for (unsigned i = 0; i < MAX_TIMERS; i++) {
		QP_SWAP_IF(listed_count, i, i + 1);
		if (!QP_LOAD(listed[i]) && QP_SWAP_IF(listed[i], 0, id + 1))
			return &listed[i];
	}
	return NULL;
}

void qp_timer_join(void)
{
	if (own.state != UNTIMED || !period_ns)
		return;
	own.state = ENDED;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL };
	event._sigev_un._tid = (pid_t)qp_syscall(SYS_gettid);
	if (!claim_signal() ||
	    qp_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &own.id) != 0)
		return;
	own.listing = list(own.id);
	if (!own.listing) {
		qp_syscall(SYS_timer_delete, own.id);
		return;
	}
	own.state = TIMED;
	QP_STORE(is_running, true);
	qp_libc()->pthread_setspecific(end_key, &own);
	set_period(own.id, false);
	/* qp_timer_hold_all() may have passed this timer meanwhile. */
	if (QP_LOAD(are_all_held))
		set_period(own.id, true);
}

void qp_timer_hold_all(bool held)
{
	__atomic_store_n(&are_all_held, held, __ATOMIC_SEQ_CST);
	for (unsigned i = 0; i < QP_LOAD(listed_count); i++) {
		int id = QP_LOAD(listed[i]) - 1;
		if (id >= 0)
			set_period(id, held);
	}
}

void qp_timer_set_held(bool held)
{
	if (own.state == TIMED)
		set_period(own.id, held);
}

static void at_thread_end(void *unused)
{
	(void)unused;
	if (own.state == TIMED) {
		QP_STORE(*own.listing, 0);
		qp_syscall(SYS_timer_delete, own.id);
	}
	own.state = ENDED;
}

static void after_fork_in_child(void)
{
	own.state = UNTIMED;
	while (listed_count)
		listed[--listed_count] = 0;
	if (is_running)
		qp_timer_join();
}

void qp_timer_listen(enum qp_timer_user user, qp_tick_handler *handler, uint64_t wanted_ns)
{
	if (!period_ns && (pthread_key_create(&end_key, at_thread_end) != 0 ||
			   pthread_atfork(NULL, NULL, after_fork_in_child) != 0))
		return;
	if (!period_ns || user == QP_TIMER_COUNTS)
		period_ns = wanted_ns;
	handlers[user] = handler;
	qp_timer_set_held(false);
}

bool qp_timer_is_running(void)
{
	return QP_LOAD(is_running);
}

void qp_timer_after_thread_creation(void)
{
	if (qp_timer_is_running())
		claim_signal();
}
