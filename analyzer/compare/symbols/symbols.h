// The proof for kernels of fixed size: both are executed on symbols, and their cells compared.
#pragma once

#include "analyzer/compare/question.h"

EqualityProof prove_on_symbols(Arena *arena, const KernelPair *pair);
