/*
 * Loads and calls the libraries that are built from awkward_plugin.c. It obeys its arguments, one
 * command each, and with the command "serve" then the lines of its input, answering each.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNRECORDED __attribute__((no_instrument_function))
#define MAX_THREADS 16

static void *plugin;
static long rounds = 1;
static pthread_t threads[MAX_THREADS];
static int thread_count;

__attribute__((noinline)) static void tick(void)
{
	__asm__ volatile("");
}

__attribute__((noinline)) static void tock(void)
{
	usleep(2000);
}

UNRECORDED static void *checked(void *result)
{
	if (!result) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	return result;
}

UNRECORDED static void call(void *library)
{
	((void (*)(void))checked(dlsym(library, "entry")))();
}

UNRECORDED static void *cycle(void *path)
{
	for (long i = 0; i < rounds; i++) {
		void *library = checked(dlopen(path, RTLD_NOW));
		call(library);
		dlclose(library);
	}
	free(path);
	return NULL;
}

UNRECORDED static void *load_for_ever(void *path)
{
	for (;;)
		dlclose(checked(dlopen(path, RTLD_NOW)));
}

/* A child that hangs is ended by its alarm, and fails the program. */
UNRECORDED static void call_in_child(void)
{
	int status;
	pid_t child = fork();
	if (!child) {
		alarm(20);
		tick();
		tock();
		if (plugin)
			call(plugin);
		_exit(0);
	}
	if (waitpid(child, &status, 0) != child || status)
		exit(1);
}

/* It allows everything, but the library cannot know that. */
UNRECORDED static void install_filter(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }))
		exit(1);
}

UNRECORDED static void print_memory(void)
{
	long pages = 0;
	char text[64] = "";
	FILE *file = fopen("/proc/self/statm", "r");
	if (fgets(text, sizeof(text), file))
		pages = strtol(text, NULL, 10);
	fclose(file);
	printf("pages %ld\n", pages);
}

UNRECORDED static void load(const char *verb, const char *path)
{
	int mode = (strstr(verb, "lazy") ? RTLD_LAZY : RTLD_NOW) |
		   (strstr(verb, "deep") ? RTLD_DEEPBIND : 0);
	plugin = checked(strstr(verb, "apart") ? dlmopen(LM_ID_NEWLM, path, mode)
					       : dlopen(path, mode));
}

UNRECORDED static void obey(char *verb)
{
	char *rest = strchrnul(verb, ' ');
	if (*rest)
		*rest++ = '\0';
	if (strstr(verb, "open")) {
		load(verb, rest);
	} else if (!strcmp(verb, "call")) {
		call(plugin);
	} else if (!strcmp(verb, "close")) {
		dlclose(plugin);
	} else if (!strcmp(verb, "work")) {
		tick();
		tock();
	} else if (!strcmp(verb, "rounds")) {
		rounds = strtol(rest, NULL, 10);
	} else if (!strcmp(verb, "cycle") || !strcmp(verb, "churn")) {
		pthread_create(&threads[thread_count++], NULL,
			       strcmp(verb, "cycle") ? load_for_ever : cycle, strdup(rest));
	} else if (!strcmp(verb, "join")) {
		while (thread_count)
			pthread_join(threads[--thread_count], NULL);
	} else if (!strcmp(verb, "fork")) {
		for (long i = 0; i < rounds; i++)
			call_in_child();
	} else if (!strcmp(verb, "filter")) {
		install_filter();
	} else if (!strcmp(verb, "memory")) {
		print_memory();
	} else if (!strcmp(verb, "quit")) {
		_exit(0);
		// NOLINTNEXTLINE(cert-env33-c): the test gives the command
	} else if (strcmp(verb, "cd") ? system(rest) : chdir(rest)) {
		exit(1);
	}
}

UNRECORDED static void serve(void)
{
	char line[4096];
	printf("ready %d\n", getpid());
	while (fflush(stdout) == 0 && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
		puts("done");
	}
}

UNRECORDED int main(int count, char **arguments)
{
	for (int i = 1; i < count; i++)
		strcmp(arguments[i], "serve") ? obey(arguments[i]) : serve();
	return 0;
}
