/*
 * A process keeps recent answers to questions that are dear to ask and come in runs. They take no
 * lock, so signal handlers and children of fork() may use them.
 */
#pragma once

#include "base/util.h"

/* A key stands for the question, and for the present one of the periods of that length. */
uint64_t recent_key(const void *question, size_t size, uint64_t period_ns);
/* It returns 0 unless the answer is known. */
uint16_t recent_answer(uint64_t key);
void recent_note(uint64_t key, uint16_t answer);
