// See decided.c. It calls only visit.c and what stands above that in walk.h.
#pragma once

#include "analyzer/check/facts/walk.h"

// What the expression takes for granted once it is simplified under `known`. Loads are not entered.
Term decided_in(Walk *w, IrRef expr, Term known);
// Of a floor division: whether its dividend has a remainder whose divisor has the other sign.
bool divides_remainder_of_other_sign(Walk *w, IrRef division);
// Whether it has a truncmod that may be negative, which TVM's bounds leave out.
bool may_truncate_below_zero(Walk *w, IrRef expr);
