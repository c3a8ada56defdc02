/* Walks the methods that QP_METHOD registers: all of them for options, the wanted ones after. */
#pragma once
#include "runtime/recorder/source.h"

void qp_methods_add_options(GOptionContext *context);
/* A copy in which `--sample` is `--sample=`, so that GOption does not take the next word. */
GStrv qp_methods_close_optional_values(char **argv);

bool qp_methods_are_wanted(void);
/* False if a method or --event gives something to record without them. */
bool qp_methods_need_hooks(const struct qp_options *options);
unsigned qp_methods_wanted_count(void);
bool qp_methods_take_samples(void);
/* It also refuses the options that would do nothing to this target. */
bool qp_methods_check(const struct qp_source_target *target, GError **error);
/* Whether the hooks of the target, if it has any, will be in the recording. */
bool qp_methods_have_hooks(const struct qp_source_target *target);
char **qp_methods_prepare_environment(char **environment);
/* Adds a struct qp_source for each. */
bool qp_methods_create(const struct qp_source_target *target, GPtrArray *sources, GError **error);
