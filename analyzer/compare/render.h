// Comparisons and bisections as text and JSON.
#pragma once

#include "analyzer/compare/bisect.h"
#include "analyzer/compare/modules.h"

// `reproduction` is optional: the command that shows the first difference.
const char *render_comparison_text(Arena *arena, const ModuleComparison *comparison,
                                   const char *reproduction, bool colour);
const char *render_comparison_json(Arena *arena, const ModuleComparison *comparison);

const char *render_bisection_text(Arena *arena, const Bisection *bisection, bool colour);
const char *render_bisection_json(Arena *arena, const Bisection *bisection);

// "C[3, 5]", or NULL if the parting names no parameter.
const char *parting_cell(Arena *arena, const Parting *parting);

// What follows the verdict on its line: "main, bit for bit".
const char *equivalence_summary(Arena *arena, const Equivalence *found);

// What an equality is: "exact" or "reals". NULL for another verdict.
const char *equality_name(const Equivalence *equivalence);
