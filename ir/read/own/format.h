// The project's own JSON (docs/ir-json.md): what its reader and its writer must agree on.
#pragma once

#include "ir/read/reading.h"
#include "ir/schema.h"

#define OWN_FORMAT_KEY "tirlint_ir"
#define OWN_FUNCTION "function"
#define OWN_UNMODELLED "unmodelled"
#define OWN_BITS_PREFIX "bits:"

// In the first version uint1 is a name of bool. A file gets the lowest version that can hold it.
enum { OWN_FIRST_VERSION = 1, OWN_UINT1_VERSION = 2, OWN_LATEST_VERSION = OWN_UINT1_VERSION };

IrRef own_read(Reading *reading, const char *bytes, size_t size);

// The type of a node that states none. False if it has to state one.
bool own_default_type(const IrNode *fields, IrType *type);

// The kind of a node that states none: IR_KIND_COUNT unless the place takes just one.
IrKind own_default_kind(IrKinds accepted);

const char *own_op_name(IrRef node);
