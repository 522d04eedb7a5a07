/* Rates are found in rounds, each of which looks only at what the last one has stirred. */
#pragma once

#include "traffic/network.h"

/* Rates start at the demands, unless it resumes. It keeps the loads of limiting legs up to date. */
void rounds_run(struct network *network, const struct region *region, bool resumes);

/* It returns the most that the stream's first queues let it send, up to `target`. */
double stream_bound(const struct network *network, const struct stream *stream, double target);
void stream_set_rate(struct network *network, struct stream *stream, double rate);
