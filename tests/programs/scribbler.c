/* Writes nonsense over the memory that it shares with a recorder, from a seed. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../runtime/hooks/timer/samples.h"
#include "awkward.h"

static TRACED void leaf(void)
{
	__asm__ volatile("");
}

static UNTRACED void scribble(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	for (char line[512]; maps && fgets(line, sizeof(line), maps);) {
		if (!strstr(line, "/memfd:qprof"))
			continue;
		uint8_t *begin = (uint8_t *)strtoul(line, NULL, 16);
		size_t size = strtoul(strchr(line, '-') + 1, NULL, 16) - (uintptr_t)begin;
		/* Half of it goes where the headers are. */
		for (int i = 0; size > 0 && i < 200; i++) {
			size_t anywhere = random() % size;
			begin[i % 2 ? anywhere : anywhere / 65536 * 65536 + random() % 256] =
				random();
		}
	}
	if (maps)
		fclose(maps);
}

static UNTRACED void nonsense(void)
{
	srandom(number_argument());
	for (int i = 0; i < 200000; i++)
		leaf();
	for (int round = 0; round < 20; round++) {
		scribble();
		usleep(5000);
	}
	_exit(0);
}

/* Greets the timer sampler in the name of the process that the argument gives. */
static UNTRACED void impostor(void)
{
	const char *path = getenv(QP_SAMPLES_VARIABLE);
	int fd = path ? open(path, O_RDWR) : -1;
	struct qp_samples *samples =
		mmap(NULL, sizeof(*samples), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	insist(samples != MAP_FAILED);
	samples->slots[QP_SAMPLE_SLOTS - 1].pid = (int32_t)number_argument();
	__atomic_store_n(&samples->states[QP_SAMPLE_SLOTS - 1], QP_SLOT_HELLO, __ATOMIC_RELEASE);
	usleep(300 * 1000);
}

RUN_SCENARIO(SCENARIO(nonsense), SCENARIO(impostor))
