/* Work that lasts more than a second shows how it goes, on one line of a terminal. */
#pragma once

#include "base/util.h"

/* These nest, and the outermost pair counts. The process must not fork between them. */
void progress_begin(const char *doing);
void progress_end(void);

/* Any thread may put a new text on the line. */
void progress_say(const char *format, ...) PRINTF(1, 2);
