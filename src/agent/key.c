#include "agent/key.h"

unsigned key_protection(const struct fabric *fabric, const struct key_guard *guard)
{
	return guard->lease_end_ns && fabric->now_ns() >= guard->lease_end_ns ? 0
	                                                                      : guard->protection;
}

bool key_admits(struct request *request, struct key_guard *guard, unsigned gets_from,
                struct drop refusal)
{
	struct fabric *fabric = request->fabric;
	bool valid = !guard->key || guard->key == mad_key(request->mad);
	uint8_t method = request->mad[MAD_METHOD];

	if (!mad_is_get_or_set(request->mad) && method != METHOD_TRAP_REPRESS)
		return true;
	if (guard->lease_end_ns) {
		if (!fabric->is_writer) {
			request->verdict = AGENT_NEEDS_WRITER;
			return false;
		}
		if (fabric->now_ns() >= guard->lease_end_ns)
			guard->lease_end_ns = guard->protection = 0;
		if (valid)
			guard->lease_end_ns = 0;
	}
	if (valid || (method == METHOD_GET && guard->protection < gets_from))
		return true;

	if (fabric->is_writer) {
		guard->violations += guard->violations < UINT16_MAX;
		if (!guard->lease_end_ns && guard->lease_s)
			guard->lease_end_ns = fabric->now_ns() + guard->lease_s * NS_PER_S;
	}
	request->verdict = AGENT_DROPPED;
	return walk_drop(request->walk, refusal.port, refusal.reason);
}
