/* These functions write a fabric out. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "model/query/lookup.h"

void write_ibnetdiscover(FILE *out, const struct fabric *fabric);
void write_json(FILE *out, const struct fabric *fabric);
void write_dot(FILE *out, const struct fabric *fabric);
void write_svg(FILE *out, const struct fabric *fabric);

/* It returns a node's label as valid UTF-8 with no control characters. */
struct label picture_label(const struct fabric *fabric, const struct node *node);
