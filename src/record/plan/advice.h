/* What the recorder tells its user on the way, without failing. */
#ifndef RECORD_PLAN_ADVICE_H
#define RECORD_PLAN_ADVICE_H

#include "base/core.h"

enum advice_kind { ADVICE_NOTE, ADVICE_WARNING };

/* @message is one line. */
typedef void adviser(enum advice_kind kind, const char *message);

void advise(adviser *listener, enum advice_kind kind, const char *format, ...) PRINTF_LIKE(3);

#endif
