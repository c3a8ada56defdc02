/* Spends its time where a name or a caller is hard to find. The argument chooses the place. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))
#define INLINED static inline __attribute__((always_inline))

static volatile long sink;

INLINED void inner(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		for (int i = 0; i < 1000000; i++)
			sink++;
}

INLINED void middle(void)
{
	inner();
}

KEPT static void holder(void)
{
	middle();
}

KEPT __attribute__((cold)) static void rare(void)
{
	sink++;
}

KEPT static void split(int load)
{
	if (load) {
		rare();
		inner();
		rare();
	}
	sink++;
}

KEPT static void handler(int number)
{
	inner();
	sink += number;
}

KEPT static void interrupted(void)
{
	(void)raise(SIGUSR1);
	sink++;
}

#ifdef __x86_64__
/* As in musl, this has no unwind rules. */
void bare_return(void);
__asm__(".text\n.p2align 4\nnop\nbare_return: movq $15, %rax\nsyscall\n.p2align 4");

static void handle_without_libc(void)
{
	struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		unsigned long mask;
	} action = { handler, 0x04000000 /* SA_RESTORER */, bare_return, 0 };
	syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask));
}

/* Two functions run at one address, one after the other. `owner` is given the map. */
KEPT static void compile_and_run(uid_t owner)
{
	static const char code[] = "\x55\x48\x89\xe5\xb9\x00\x00\x00\x10\xff\xc9\x75\xfc\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*run)(void) = memcpy(page, code, sizeof(code));
	char path[64];
	(void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	sink += fchown(fileno(map), owner, -1);
	for (int i = 1; i <= 2; i++) {
		(void)fprintf(map, "no entry\n%p %zx made <%d> here\n", page, sizeof(code), i);
		(void)fflush(map);
		run();
		usleep(200000);
	}
	unlink(path);
}
#endif

int main(int argc, char **argv)
{
	(void)signal(SIGUSR1, handler);
#ifdef __x86_64__
	if (strcmp(argv[1], "bare") == 0)
		handle_without_libc();
	if (strcmp(argv[1], "map") == 0 || strcmp(argv[1], "foreign") == 0) {
		compile_and_run(argv[1][0] == 'f' ? 12345 : geteuid());
		return 0;
	}
#endif
	holder();
	split(argc);
	interrupted();
	return 0;
}
