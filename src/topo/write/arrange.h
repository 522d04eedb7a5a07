/*
 * Where the nodes go in a picture. Switches with tiers stand in rows, leaves grouped by pod; where
 * all are leaves, as in a torus, they stand in a ring. Many hosts are folded into their switches.
 */
#pragma once

#include "model/fabric.h"

/* A label is a box around `x` and `y`. */
#define LABEL_HEIGHT    16.0
#define LABEL_MAX_CHARS 34

struct spot {
	double x, y;
	double length, degrees; /* of the label */
	uint32_t folded;        /* the adapters' cables that it stands for */
	bool is_shown;
};

struct arrangement {
	struct spot *spots; /* by node */
	double width, height;
	bool is_ring;
};

/* The caller frees `spots`. */
struct arrangement arrange(const struct fabric *fabric);
