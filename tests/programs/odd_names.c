/* A thread whose name is a formula, a terminal command and no UTF-8. */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

static void rest(void)
{
	usleep(1000);
}

int main(void)
{
	pthread_setname_np(pthread_self(), "=1,\"\033[2J\377");
	rest();
	return 0;
}
