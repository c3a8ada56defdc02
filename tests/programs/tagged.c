/* Puts tags on calls. The first argument chooses how. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include <qprof.h>

__attribute__((noinline)) static void helper(void)
{
	qprof_tag_text("from", "helper");
}

__attribute__((noinline)) static void request(int number)
{
	qprof_tag_int("id", -1);
	qprof_tag_text("verb", number % 2 ? "GET" : "PUT");
	helper();
	qprof_tag_int("id", number);
	if (number == 7)
		usleep(100000);
}

__attribute__((noinline)) static void awkward(void)
{
	char accents[401] = "";
	for (size_t i = 0; i + 2 < sizeof(accents); i += 2)
		memcpy(accents + i, "é", 3);
	qprof_tag_int("least", INT64_MIN);
	qprof_tag_int("begin_ns", INT64_MAX);
	qprof_tag_text("long", accents);
	qprof_tag_text("none", NULL);
	qprof_tag_text("a \"name\"", "<b>x=1,\n\033[2J\xff");
}

__attribute__((noinline)) static void crowded(void)
{
	for (int i = 0; i < 40; i++) {
		char name[16];
		snprintf(name, sizeof(name), "t%d", i);
		qprof_tag_int(name, i);
	}
}

static volatile sig_atomic_t handled;

__attribute__((noinline)) static void serve(int number)
{
	char text[32];
	snprintf(text, sizeof(text), "value %d", number);
	qprof_tag_int("id", number);
	qprof_tag_text("text", text);
	explicit_bzero(text, sizeof(text));
}

/* It mostly interrupts a hook, and its text is gone before that hook ends. */
static void on_alarm(int number)
{
	(void)number;
	char text[] = { (char)('a' + handled % 26), '\0' };
	qprof_tag_int("id", handled++);
	qprof_tag_text("text", text);
	*(volatile char *)text = '?';
}

static void serve_under_signals(int signals)
{
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	for (int i = 0; handled < signals; i++)
		serve(i);
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", handled);
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 10;
	if (argc > 1 && strcmp(argv[1], "signals") == 0) {
		serve_under_signals(count);
	} else if (argc > 1 && strcmp(argv[1], "many") == 0) {
		for (int i = 0; i < count; i++)
			serve(i);
	} else {
		for (int i = 0; i < count; i++)
			request(i);
		errno = EDOM;
		awkward();
		crowded();
		return errno != EDOM;
	}
	return 0;
}
