// What the kernels that test agreement with TVM's code generators have in common.
#pragma once

#include "tests/analyzer/check/soundness.h"

#define ARRAY(name, shape, type) #name ": T.Buffer((" shape ",), '" #type "'), "
#define TARGET(kind) "T.func_attr({'target': T.target('" kind "')})\n"
#define THREADS(count) "tx = T.launch_thread('threadIdx.x', " count ")\n"
#define SHARED(name) #name " = T.alloc_buffer((64,), 'float32', scope='shared')\n"
#define LOCAL(name, type) #name " = T.alloc_buffer((1,), '" #type "', scope='local')\n"
#define SYNC(scope) "T.tvm_storage_sync('" scope "')\n"
#define ATOMIC_ADD(pointer, value) "T.call_extern('float32', 'atomicAdd', " pointer ", " value ")"
#define ON_DEVICE .barriers = BARRIERS_EXPLICIT
