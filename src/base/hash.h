#pragma once

#include <uthash.h>

/* It empties a table of uthash, and hands each item to `release`. */
#define hash_free_all(table, release)                                                              \
	do {                                                                                       \
		typeof(table) item_ = (table), next_;                                              \
                                                                                                   \
		HASH_CLEAR(hh, table);                                                             \
		for (; item_; item_ = next_) {                                                     \
			next_ = item_->hh.next;                                                    \
			release(item_);                                                            \
		}                                                                                  \
	} while (0)
