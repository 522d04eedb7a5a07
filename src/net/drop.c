#include "net/drop.h"

static const struct {
	enum counter counter;
	const char *explanation;
} reasons[] = {
#define X(id, counter, explanation) { CTR_##counter, explanation },
	DROP_REASONS(X)
#undef X
};

static void count_violation(uint16_t *violations)
{
	if (*violations < UINT16_MAX)
		++*violations;
}

void drop_count(struct fabric *fabric, struct drop drop)
{
	struct end_port *end = port_end(fabric, drop.port);

	if (reasons[drop.reason].counter != CTR_NONE)
		port_count(fabric, drop.port, reasons[drop.reason].counter, 1);
	else if (drop.reason == DROP_BAD_PKEY)
		count_violation(&end->pkey_violations);
	else if (drop.reason == DROP_BAD_M_KEY)
		count_violation(&end->m_key_violations);
}

const char *drop_explain(enum drop_reason reason)
{
	return reasons[reason].explanation;
}
