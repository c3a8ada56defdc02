/*
 * Preloaded into a recording's private LTTng daemon, and into no other. The daemon waits for its
 * own threads by polling: every 100 ms as it starts, every 200 ms as a session stops and every
 * 500 ms as one is destroyed. That would be nearly all of a short recording.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define LONGEST_SLEEP_US 1000
#define DESTRUCTION_CHECK_NS 500000000
#define QUICK_CHECK_NS 5000000

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED int usleep(useconds_t microseconds)
{
	long shortened = microseconds < LONGEST_SLEEP_US ? microseconds : LONGEST_SLEEP_US;
	return nanosleep(&(struct timespec){ .tv_nsec = shortened * 1000 }, NULL);
}

/* The timers that a user can set are all periodic. */
static bool is_destruction_check(const struct itimerspec *setting)
{
	return setting->it_value.tv_sec == 0 && setting->it_value.tv_nsec == DESTRUCTION_CHECK_NS &&
	       setting->it_interval.tv_sec == 0 && setting->it_interval.tv_nsec == 0;
}

EXPORTED int timer_settime(timer_t timer, int flags, const struct itimerspec *setting,
			   struct itimerspec *before)
{
	static const struct itimerspec quick = { .it_value.tv_nsec = QUICK_CHECK_NS };
	__typeof__(timer_settime) *next = dlsym(RTLD_NEXT, "timer_settime");
	return next(timer, flags, !flags && is_destruction_check(setting) ? &quick : setting,
		    before);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
