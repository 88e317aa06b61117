// The output of TVM's save_json, from v0.6 on. Only this folder knows a TVM release.
#pragma once

#include "ir/read/reading.h"

IrRef tvm_read(Reading *reading, const char *bytes, size_t size);
