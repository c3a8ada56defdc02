#include "runtime/hooks/entry/stand_in.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/link_maps.h"

enum family {
	UNWINDER,
	CXX_RUNTIME,
	BOOST_CONTEXT,
	FAMILY_COUNT
};

/* A witness is a symbol of the same library that the loader has bound by the time of the call. */
static const struct {
	const char *name, *witness;
	enum family family;
} symbols[QP_STAND_IN_COUNT] = {
	[QP_STAND_IN_SET_IP] = { "_Unwind_SetIP", "_Unwind_SetGR", UNWINDER },
	[QP_STAND_IN_BEGIN_CATCH] = { "__cxa_begin_catch", "__gxx_personality_v0", CXX_RUNTIME },
	[QP_STAND_IN_MAKE_FCONTEXT] = { "make_fcontext", NULL, BOOST_CONTEXT },
	[QP_STAND_IN_JUMP_FCONTEXT] = { "jump_fcontext", NULL, BOOST_CONTEXT },
	[QP_STAND_IN_ONTOP_FCONTEXT] = { "ontop_fcontext", NULL, BOOST_CONTEXT },
};

/* The loader prefers the libraries that the program started with, and never unloads them. */
static struct {
	const struct link_map *library;
	void *real;
	bool is_bypassed;
} from_start[QP_STAND_IN_COUNT];

/* Boost.Context has no witness, so a plugin's copy is noted as it is loaded. */
static struct {
	uint32_t soname_hash;
	const struct link_map *library;
} late_boost;

static uint32_t load_count;

/* A binary's link map may be used again for the next one that is loaded. */
static __thread struct answer {
	const struct link_map *caller, *library;
	const void *caller_dynamic;
	uint32_t load_count;
} last_answers[FAMILY_COUNT] __attribute__((tls_model("initial-exec")));

static const struct link_map *first_to_define(enum qp_stand_in which, const struct link_map *from)
{
	while (from && !qp_dynamic_find(from, symbols[which].name))
		from = from->l_next;
	return from;
}

void qp_stand_ins_init(void)
{
	/* If libc comes first, a plugin may have brought this library, and others that will go. */
	bool is_initial = !qp_link_maps_comes_first(qp_link_maps_library(LIBC_SO));
	for (int which = 0; which < QP_STAND_IN_COUNT; which++) {
		const struct link_map *library = first_to_define(which, qp_link_maps_first());
		from_start[which].is_bypassed = qp_link_maps_comes_first(library);
		if (!is_initial || !library)
			continue;
		QP_STORE(from_start[which].library, library);
		QP_STORE(from_start[which].real, qp_dynamic_find(library, symbols[which].name));
	}
	qp_stand_ins_note_load();
}

bool qp_stand_in_is_bypassed(enum qp_stand_in which)
{
	return from_start[which].is_bypassed && from_start[which].real;
}

void qp_stand_ins_note_load(void)
{
	QP_ADD(load_count, 1);
	const struct link_map *library =
		first_to_define(QP_STAND_IN_JUMP_FCONTEXT, qp_link_maps_first());
	uint32_t hash = library ? qp_dynamic_soname_hash(library) : 0;
	if (hash != late_boost.soname_hash)
		QP_STORE(late_boost.soname_hash, 0);
	QP_STORE(late_boost.library, library);
	QP_STORE(late_boost.soname_hash, hash);
}

const struct link_map *qp_stand_in_binary_at(uintptr_t address)
{
	if (qp_images_can_be_found())
		return qp_link_map_at(address);
	const struct qp_module *module = qp_modules_find(address);
	return module ? module->link_map : NULL;
}

struct search {
	enum qp_stand_in which;
	const struct link_map *library;
};

static void check_witness(const struct qp_slot *slot, void *data)
{
	struct search *search = data;
	if (strcmp(slot->name, symbols[search->which].witness) != 0)
		return;
	const struct link_map *library = qp_stand_in_binary_at(*slot->place);
	if (library && qp_dynamic_find(library, symbols[search->which].name))
		search->library = library;
}

static const struct link_map *find_library(enum qp_stand_in which, const struct link_map *caller)
{
	struct search search = { which, .library = QP_LOAD(from_start[which].library) };
	if (caller && symbols[which].witness)
		qp_dynamic_visit_slots(caller, check_witness, &search);
	if (search.library)
		return search.library;
	if (caller && qp_dynamic_find(caller, symbols[which].name))
		return caller;
	uint32_t hash = symbols[which].witness ? 0 : QP_LOAD(late_boost.soname_hash);
	if (caller && hash && qp_dynamic_needs(caller, hash))
		return QP_LOAD(late_boost.library);
	/* Before start-up, or the caller does not name the library that it uses. */
	const struct link_map *first = first_to_define(which, qp_link_maps_first());
	for (const struct link_map *at = first; caller && at;
	     at = first_to_define(which, at->l_next))
		if (qp_dynamic_needs(caller, qp_dynamic_soname_hash(at)))
			return at;
	return first;
}

const struct link_map *qp_stand_in_library(enum qp_stand_in which, uintptr_t caller)
{
	struct answer *last = &last_answers[symbols[which].family], answer = *last;
	const struct link_map *binary = qp_stand_in_binary_at(caller);
	uint32_t loads = QP_LOAD(load_count);
	if (!binary || binary != answer.caller || binary->l_ld != answer.caller_dynamic ||
	    loads != answer.load_count)
		*last = answer = (struct answer){ binary, find_library(which, binary),
						  binary ? binary->l_ld : NULL, loads };
	return answer.library;
}

void *qp_stand_in_real(enum qp_stand_in which, uintptr_t caller)
{
	void *real = QP_LOAD(from_start[which].real);
	const struct link_map *library = real ? NULL : qp_stand_in_library(which, caller);
	return library ? qp_dynamic_find(library, symbols[which].name) : real;
}
