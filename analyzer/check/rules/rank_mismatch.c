#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/typing.h"
#include "ir/query.h"

#include <inttypes.h>

const RulePage rank_mismatch_page = {
    .name = "rank-mismatch",
    .severity = SEVERITY_ERROR,
    .summary = "the number of indices is not the number of dimensions",
    .meaning = "A load, a store or a region does not have exactly one index or range for each "
               "dimension of its buffer.",
    .stakes = "The position of the element can't be computed. It typically arises when a pass "
              "flattens a buffer but not all of its accesses, or the other way round.",
    .remedy = "Give one index for each dimension. For flat indices, declare a flat view with "
              "T.decl_buffer(..., data=A.data).",
};

static void require_rank(Typing *typing, IrRef buffer, IrList given, const char *one,
                         const char *many) {
    size_t rank = buffer->buffer.shape.count;
    REQUIRE(typing, given.count == rank, "has %zu %s, but %s has %zu dimension%s", given.count,
            given.count == 1 ? one : many, buffer->buffer.name, rank, rank == 1 ? "" : "s");
}

static void check_match(Typing *typing, IrRef match) {
    IrRef view = match->match.buffer, source = match->match.source->region.buffer;
    IrList shape = view->buffer.shape, ranges = match->match.source->region.ranges;
    REQUIRE(typing, shape.count <= ranges.count, "views a region of rank %zu with rank %zu",
            ranges.count, shape.count);
    for (size_t i = 0; i < ranges.count && !typing->faulted; i++) {
        size_t surplus = ranges.count - shape.count;
        int64_t extent, needed = 1;
        if (ir_as_int(ranges.items[i]->range.extent, &extent) &&
            (i < surplus || ir_as_int(shape.items[i - surplus], &needed)))
            REQUIRE(typing, extent == needed,
                    "takes %" PRId64
                    " elements of dimension %zu of %s, where the view has %" PRId64,
                    extent, i, source->buffer.name, needed);
    }
}

// cache_index gives one stride to a buffer of any rank, and compaction then drops it.
static void check_strides(Typing *typing, IrRef buffer) {
    IrRef statement = typing->site.statement;
    bool allocated = statement->kind == IR_ALLOC && statement->alloc.buffer == buffer;
    if (allocated && buffer->buffer.strides.count != buffer->buffer.shape.count)
        typing_leave_unknown(
            typing, "the strides do not fit the rank, but TVM may replace those of an allocation");
    else
        require_rank(typing, buffer, buffer->buffer.strides, "stride", "strides");
}

static void judge_node(Typing *typing, IrRef node) {
    if (node->kind == IR_MATCH)
        check_match(typing, node);
    else if (node->kind == IR_REGION)
        require_rank(typing, node->region.buffer, node->region.ranges, "range", "ranges");
    else if (node->kind != IR_BUFFER)
        require_rank(typing, node->access.buffer, node->access.indices, "index", "indices");
    else if (node->buffer.strides.count)
        check_strides(typing, node);
}

const RuleCheck rank_mismatch_check = {
    .judge_node = judge_node,
    .kinds = KIND_BIT(IR_LOAD) | KIND_BIT(IR_STORE) | KIND_BIT(IR_BUFFER) | KIND_BIT(IR_REGION) |
             KIND_BIT(IR_MATCH),
    .ignores_types = true,
};
