/* A layout is a table that places the members of a plain struct in the bits of an attribute. */
#pragma once

#include "base/bits.h"

struct field {
	const char *name;
	uint16_t offset, size; /* These place the member, in bytes. */
	uint16_t at, width;    /* These count bits on the wire. Over 64 make a byte string. */
	bool continues;        /* In a query it is part of the component before it. */
};

#define FIELD(type, member, at, ...)                                                               \
	{ #member, offsetof(type, member), sizeof(((type *)0)->member), at, __VA_ARGS__ }

struct layout {
	const char *name;
	const struct field *fields;
	unsigned field_count;
	unsigned value_size, wire_size;
	/* Both touch only the listed fields, and leave reserved bits and other members. */
	void (*encode)(const void *restrict value, uint8_t *restrict wire);
	void (*decode)(const uint8_t *restrict wire, void *restrict value);
};

static ALWAYS_INLINE void field_encode(const struct field *field, const void *value, uint8_t *wire)
{
	const void *member = (const char *)value + field->offset;
	uint64_t number;

	if (field->width > 64) {
		memcpy(wire + field->at / 8, member, field->width / 8);
		return;
	}
	if (field->size == 1)
		number = *(const uint8_t *)member;
	else if (field->size == 2)
		number = *(const uint16_t *)member;
	else if (field->size == 4)
		number = *(const uint32_t *)member;
	else
		number = *(const uint64_t *)member;
	bits_put(wire, field->at, field->width, number);
}

static ALWAYS_INLINE void member_store(void *member, unsigned size, uint64_t number)
{
	if (size == 1)
		*(uint8_t *)member = (uint8_t)number;
	else if (size == 2)
		*(uint16_t *)member = (uint16_t)number;
	else if (size == 4)
		*(uint32_t *)member = (uint32_t)number;
	else
		*(uint64_t *)member = number;
}

static ALWAYS_INLINE void field_decode(const struct field *field, const uint8_t *wire, void *value)
{
	void *member = (char *)value + field->offset;

	if (field->width > 64)
		memcpy(member, wire + field->at / 8, field->width / 8);
	else
		member_store(member, field->size, bits_get(wire, field->at, field->width));
}

/* It defines the layout `id`. Its loops unroll over the constant rows into straight code. */
/* clang-format off */
#define LAYOUT(id, type, bytes, ...)                                                    \
	static const struct field id##_fields[] = { __VA_ARGS__ };                      \
	static void id##_encode(const void *restrict value, uint8_t *restrict wire)     \
	{                                                                               \
		_Pragma("GCC unroll 80")                                                \
		for (unsigned i = 0; i < ARRAY_SIZE(id##_fields); i++)                  \
			field_encode(&id##_fields[i], value, wire);                     \
	}                                                                               \
	static void id##_decode(const uint8_t *restrict wire, void *restrict value)     \
	{                                                                               \
		_Pragma("GCC unroll 80")                                                \
		for (unsigned i = 0; i < ARRAY_SIZE(id##_fields); i++)                  \
			field_decode(&id##_fields[i], wire, value);                     \
	}                                                                               \
	const struct layout id = { #id, id##_fields, ARRAY_SIZE(id##_fields),           \
				   sizeof(type), bytes, id##_encode, id##_decode }
/* clang-format on */
