/*
 * Preloaded into an LTTng daemon that qprof starts. Its consumer waits for its own threads by
 * polling, every 100 ms as it starts and every 200 ms as a session stops. That would be three
 * quarters of a short recording.
 */
#include <time.h>
#include <unistd.h>

#define LONGEST_POLL_US 1000

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int usleep(useconds_t microseconds)
{
	long shortened = microseconds < LONGEST_POLL_US ? microseconds : LONGEST_POLL_US;
	return nanosleep(&(struct timespec){ .tv_nsec = shortened * 1000 }, NULL);
}
