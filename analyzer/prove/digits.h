#pragma once

#include "analyzer/prove/term.h"

// The same condition, with its equations split by their strides: for x and y below 4,
// 4 * i + x == 4 * j + y becomes i == j and x == y. Where two numbers agree in quotient and
// remainder, it also says that they are equal.
Term digits_apart(Terms *terms, Term formula);
