/*
 * Asking the kernel about a descriptor would halve the rate of requests, so the libraries that
 * drive a device are recognised and spared that: when libibumad writes, the number is a umad file
 * by the program's own word, and no file of the user's can be meant.
 */
#pragma once

#include "base/util.h"

/* In a wrapper, this is an address in the code that has called it. */
#define CALLER __builtin_return_address(0)

struct library {
	_Atomic uintptr_t start, end; /* These bound its code, and are 0 until it is known. */
};

static inline bool library_holds(const struct library *library, const void *code)
{
	return (uintptr_t)code < library->end && (uintptr_t)code >= library->start;
}

/* It learns where the library lies, if `code` is in one whose file's name starts with `name`. */
void library_recognise(struct library *library, const char *name, const void *code);

/* REAL() would miss a library that was loaded for a plug-in alone. It may give null and ENOSYS. */
void *library_function(const char *library_name, const char *name);
