// The words that the pipelines of the tests are written in.
#pragma once

#include "tests/analyzer/check/codegen.h"

#define TILES(shape) "S = T.alloc_buffer((" shape ",), 'float32', scope='shared')\n"
#define MBARRIERS(name, count) #name " = T.alloc_buffer((" #count ",), 'uint64', scope='shared')\n"
#define ROWS(width)                                                                                \
    "n = T.int32()\nA = T.match_buffer(a, (n, " #width "), 'float32')\n"                           \
    "B = T.match_buffer(b, (n, " #width "), 'float32')\n"
#define HANDLES "a: T.handle, b: T.handle"
#define BARRIER SYNC("shared")

#define COPY(to, from) "T.ptx.cp_async('float32', S.data, " to ", A.data, " from ", 4)\n"
#define COMMIT "T.ptx.cp_async.commit_group()\n"
#define AWAIT(pending) "T.ptx.cp_async.wait_group(" pending ")\n"

#define INIT(cell, count) "T.ptx.mbarrier.init(T.address_of(" cell "), " count ")\n"
#define ARRIVE(cell) "T.ptx.mbarrier.arrive(T.address_of(" cell "))\n"
#define EXPECT(cell, bytes) "T.ptx.mbarrier.arrive.expect_tx(T.address_of(" cell "), " bytes ")\n"
#define WAIT(cell, parity) "T.ptx.mbarrier.try_wait(T.address_of(" cell "), " parity ")\n"
#define BULK_LOAD(to, from, bytes, cell)                                                           \
    "T.ptx.cp_async_bulk_g2s_cta(T.address_of(" to "), T.address_of(" from "), " bytes             \
    ", T.address_of(" cell "))\n"
#define BULK_STORE(to, from, bytes)                                                                \
    "T.ptx.cp_async_bulk_s2g(T.address_of(" to "), T.address_of(" from "), " bytes ")\n"

#define BULK_COMMIT "T.ptx.cp_async.bulk.commit_group()\n"
#define BULK_AWAIT(arguments) "T.ptx.cp_async.bulk.wait_group(" arguments ")\n"
#define PROXY_FENCE "T.ptx.fence.proxy_async('shared::cta')\n"
#define NAMED_SYNC(number, count) "T.ptx.bar.sync(" number ", " count ")\n"
#define NAMED_ARRIVE(number, count) "T.ptx.bar.arrive(" number ", " count ")\n"

// Rings of three `full` and three `empty` mbarriers.
#define RINGS(producers, consumers)                                                                \
    MBARRIERS(full, 3)                                                                             \
    MBARRIERS(empty, 3)                                                                            \
    "if tx == 0:\n    for s in range(3):\n"                                                        \
    "        " INIT("full[s]", producers) "        " INIT("empty[s]", consumers) BARRIER
