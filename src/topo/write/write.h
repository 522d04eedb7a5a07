/* Writing a fabric out. Errors show on the stream. */
#pragma once

#include <stdio.h>

#include "model/query/lookup.h"

void write_ibnetdiscover(FILE *out, const struct fabric *fabric);
void write_json(FILE *out, const struct fabric *fabric);
void write_dot(FILE *out, const struct fabric *fabric);
void write_svg(FILE *out, const struct fabric *fabric);

/* A node's label as valid UTF-8 with no control characters, for a picture. */
struct label picture_label(const struct fabric *fabric, const struct node *node);
