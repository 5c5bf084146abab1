/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_CHURN_H
#define SELFTESTS_CHURN_H

/*
 * Both nodes, with nothing open in the context: register, grant and close
 * @cycles times, and fail unless everything is back where it began.
 */
void churn(unsigned int cycles);

#endif
