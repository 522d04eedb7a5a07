#include "agent/key.h"

unsigned key_protection(const struct fabric *fabric, const struct key_guard *guard)
{
	return guard->lease_end_ns && fabric_now_ns(fabric) >= guard->lease_end_ns
	               ? 0
	               : guard->protection;
}

bool key_admits(struct request *request, const struct key_guard *guard, unsigned gets_from,
                struct drop refusal)
{
	struct key_guard *own =
		request->writer ? AS_SEEN_BY(request->writer, struct key_guard, guard) : nullptr;
	bool valid = !guard->key || guard->key == mad_key(request->mad);
	uint8_t method = request->mad[MAD_METHOD];

	if (!mad_is_get_or_set(request->mad) && method != METHOD_TRAP_REPRESS)
		return true;
	if (guard->lease_end_ns) {
		if (!own)
			return request_end(request, AGENT_NEEDS_WRITER);
		if (fabric_now_ns(request->fabric) >= guard->lease_end_ns)
			own->lease_end_ns = own->protection = 0;
		if (valid)
			own->lease_end_ns = 0;
	}
	if (valid || (method == METHOD_GET && guard->protection < gets_from))
		return true;
	if (own) {
		own->violations += guard->violations < UINT16_MAX;
		if (!guard->lease_end_ns && guard->lease_s)
			own->lease_end_ns =
				fabric_now_ns(request->fabric) + guard->lease_s * NS_PER_S;
	}
	walk_drop(request->walk, refusal.port, refusal.reason);
	return request_end(request, AGENT_DROPPED);
}
