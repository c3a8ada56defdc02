/* Chooses the instructions to probe, so that the hits show each call's start and end. */
#pragma once
#include "runtime/recorder/probes/probe.h"

/* Of struct qp_probe_site, one for each instruction. `files` are all of the program's. */
GPtrArray *qp_sites_plan(const GPtrArray *probes, const GPtrArray *files);
