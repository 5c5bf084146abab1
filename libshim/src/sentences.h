/* SPDX-License-Identifier: MIT */
#ifndef WEFT_SENTENCES_H
#define WEFT_SENTENCES_H

/*
 * What to say for a reason. In both strings, a '%', a letter and a digit stand
 * for that entry of &weft_status.detail:
 *
 *	%u  a number		%d  a signed number	%x  hexadecimal
 *	%b  a size in bytes	%e  an errno		%r  rights
 *	%k  a kind of handle	%s  a stage		%l  a limit
 *	%v  an ib_event_type	%p  the peer, which fills this entry and the next
 */
struct sentence {
	const char *problem;
	const char *advice;
};

/* NULL if this version does not know @reason. */
__attribute__((visibility("hidden"))) const struct sentence *weft_sentence(unsigned int reason);

#endif /* WEFT_SENTENCES_H */
