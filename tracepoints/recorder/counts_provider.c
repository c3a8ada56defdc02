#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "tracepoints/recorder/counts_provider.h"
