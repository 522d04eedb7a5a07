/* The values of a fabric that JSON cannot hold as they are. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Descriptions and paths may hold any bytes, and JSON only UTF-8: the others become "?". */
json_t *json_text(const char *text);
/* A number where JSON's integers reach, and a string of digits above. */
json_t *json_count(uint64_t value);
double json_count_value(const json_t *count);
json_t *json_guid(uint64_t guid);
