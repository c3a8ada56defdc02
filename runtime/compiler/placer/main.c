/*
 * qprof-place-sites all|marked [FILE], which a specs file has GCC run before its assembler. It
 * rewrites the file, or with -pipe copies its input. It needs only libc, as the library does.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/compiler/placer/placer.h"

/* Assembly has no NUL, so this reads to the end. */
static char *read_all(FILE *in, const char *name)
{
	char *text = NULL;
	size_t capacity = 0;
	if (!in || (getdelim(&text, &capacity, '\0', in) < 0 && !feof(in)))
		err(EXIT_FAILURE, "cannot read %s", name);
	if (!feof(in))
		errx(EXIT_FAILURE, "%s has a NUL byte, so it is not assembly", name);
	return text;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(EXIT_FAILURE, "only GCC runs this program: use 'qprof cc gcc'");
	const char *name = argc > 2 ? argv[2] : "the compiler's output";
	FILE *in = argc > 2 ? fopen(name, "r") : stdin;
	int first = in ? ungetc(fgetc(in), in) : 0;
	if (first == EOF && !ferror(in))
		return EXIT_SUCCESS;
	char *text = read_all(in, name);
	fclose(in);

	size_t count = 1;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		count++;
	struct qp_line *lines = calloc(count, sizeof(*lines));
	if (!lines)
		err(EXIT_FAILURE, "cannot hold %s", name);
	bool is_inline = false;
	count = 0;
	for (char *rest = text; rest && *rest; count++) {
		lines[count].text = strsep(&rest, "\n");
		lines[count].kind = qp_line_classify(lines[count].text, &is_inline);
	}

	FILE *out = argc > 2 ? fopen(name, "w") : stdout;
	if (out)
		qp_place_sites(lines, count, strcmp(argv[1], "marked") == 0, out);
	if (!out || ferror(out) || fclose(out) != 0)
		err(EXIT_FAILURE, "cannot write %s", name);
	free(lines);
	free(text);
	return EXIT_SUCCESS;
}
