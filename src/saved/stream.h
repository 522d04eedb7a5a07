/* A saved fabric is lines of text, which Zstandard compresses on their way to the file. */
#pragma once

#include <zstd.h>

#include "topo/read/source.h"

#define LINE_MAX_BYTES (4 << 20)

struct output {
	int fd;
	int failure; /* It is the first errno. */
	ZSTD_CCtx *zstd;
	char *text;
	size_t used, capacity;
};

void output_open(struct output *output, int fd);
/* It returns room for so many bytes, of which the caller adds to `used` what it takes. */
char *output_room(struct output *output, size_t bytes);
/* It returns 0 or -errno. */
int output_close(struct output *output);

struct input {
	struct source *source;
	ZSTD_DCtx *zstd; /* It is null for a file that has been unpacked. */
	ZSTD_inBuffer packed;
	char *text;
	size_t used;
	uint64_t total;
	bool is_at_end, has_failed;
};

void input_open(struct input *input, struct source *source);
/* The line may be changed. It is null at the end, and also once `has_failed` with the error set. */
char *input_line(struct input *input);
void input_close(struct input *input);
