/* SPDX-License-Identifier: MIT */
#ifndef WEFT_ERROR_TEXT_H
#define WEFT_ERROR_TEXT_H

#include <stdint.h>

/*
 * What to say for a reason. In both strings, a '%', a letter and a digit stand
 * for that entry of &weft_status.detail:
 *
 *	%u  a number		%d  a signed number	%x  hexadecimal
 *	%b  a size in bytes	%e  an errno		%r  rights
 *	%k  a kind of handle	%s  a stage		%l  a limit
 *	%t  an element's type	%o  an operator
 *	%w  whose service it is	%v  how to be admitted to it
 *	%p  the peer, which fills this entry and the next
 *
 * These also take the entries after theirs:
 *
 *	%a  a list of ranks	%m  a mismatch		%f  a rank and how it failed
 */
struct error_text {
	const char *problem;
	const char *advice;
};

/* NULL if this version does not know @reason. */
__attribute__((visibility("hidden"))) const struct error_text *weft_error_text(unsigned int reason);
/* The template for WEFT_R_RANK_FAILED, given the @reason why the rank failed. */
__attribute__((visibility("hidden"))) const char *weft_rank_failure_text(uint64_t reason);

#endif /* WEFT_ERROR_TEXT_H */
