/* Runs a function's DWARF rules for unwinding, as far as they tell where its frame begins. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* The caller's stack pointer is a register's value plus an offset. */
struct qp_cfa_rule {
	uint64_t base, offset; /* the register has DWARF's number */
	bool is_signal_frame;  /* the kernel made it, and the other two mean nothing */
};

/* For the code at `distance` from the function's start. False if the rule is of another form. */
bool qp_cfa_rule_read(const uint8_t *description, uint64_t distance, struct qp_cfa_rule *rule);
