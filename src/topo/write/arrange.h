/*
 * In a picture, switches with tiers stand in rows, with the leaves grouped by pod. Where all are
 * leaves, as in a torus, they stand in a ring. Many hosts are folded into their switches.
 */
#pragma once

#include "model/fabric.h"

/* A label is a box around `x` and `y`. */
#define LABEL_HEIGHT    16.0
#define LABEL_MAX_CHARS 34

struct spot {
	double x, y;
	double length, degrees; /* These describe the label. */
	uint32_t folded;        /* It stands for this many cables to adapters. */
	bool is_shown;
};

struct arrangement {
	struct spot *spots; /* Each node has one. */
	double width, height;
	bool is_ring;
};

/* The caller frees `spots`. */
struct arrangement arrange(const struct fabric *fabric);
