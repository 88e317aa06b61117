// The Python functions by which a TVM v0.26 script makes PTX calls. They take keywords, have
// defaults, and put their arguments in another order than the call has them.
#pragma once

#include "ir/node.h"

typedef struct ScriptSignature ScriptSignature;

// `name` is what follows "T.". NULL if it has none.
const ScriptSignature *ir_signature_named(const char *name);

// The call that the function makes, from its arguments and its keywords, which are pairs. TVM
// prints a call with the function's name and the call's own operands, and that is taken too. NULL
// if it is neither.
IrRef ir_signature_call(Arena *arena, const ScriptSignature *signature, IrList arguments,
                        IrList keywords);
