/* A queue pair does not wait for its share, and until it has one goes by its links' open rates. */
#pragma once

#include "traffic/network.h"

/* The writer puts them in the image, in place of those of the last solution. */
void open_rates_publish(const struct network *network);
