/* Devices send traps to their subnet manager, from an Active port alone. */
#pragma once

#include "host/mad/service.h"

/* The new object watches the service's fabric for the changes that cause traps. */
struct traps *traps_new(struct mad_service *service);
void traps_free(struct traps *traps);

/* It raises a trap only if the drop was a violation of a key. */
void traps_report_drop(struct traps *traps, struct drop drop, const struct packet *packet);
void traps_repress(struct traps *traps, const struct port *port, uint64_t tid);
/* While they are muted, the model's events raise none. */
void traps_mute(struct traps *traps, bool on);
