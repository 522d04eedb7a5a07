/* Rates are found in rounds, each of which looks only at what the last one has stirred. */
#pragma once

#include "traffic/network.h"

/* The queues must be in order. Rates start at the demands, unless it resumes. */
void rounds_run(struct network *network, bool resumes);

/* It returns the most that the stream's first queues let it send, up to `target`. */
double stream_bound(const struct network *network, const struct stream *stream, double target);
