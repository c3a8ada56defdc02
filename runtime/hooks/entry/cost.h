/* Measures what the hooks add to each call, for the report to weigh. */
#pragma once

/* At start-up. Sets the costs in qp_process. */
void qp_cost_measure(void);
