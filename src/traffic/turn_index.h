/* An all-to-all takes nearly every turn of a switch, which makes the queues' lists too long to
 * search. */
#pragma once

#include "traffic/network.h"

/* No turn may be removed while the index is open. It finds new ones by itself. */
void turn_index_open(struct network *network);
void turn_index_close(struct network *network);

/* It returns the turn between two queues, or NONE. */
uint32_t turn_index_find(struct network *network, uint32_t from, uint32_t to);
