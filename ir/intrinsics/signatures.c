#include "ir/intrinsics/signatures.h"

#include "ir/intrinsics/row.h"

#include <stdlib.h>
#include <string.h>

// Both lists have spaces between their items.
struct ScriptSignature {
    const char *name, *op;
    // `$` starts one that is a string, and `*` one that takes the other arguments by position. A
    // default follows `=`: a number, a string, or nothing for None.
    const char *parameters;
    // Parameters, of which None is left out; `?` before one for whether it is given; and numbers.
    // NULL if they are the parameters in order.
    const char *operands;
};

// The cache hints are of no account, and become 0.
#define CACHE "$cache_hint= cache_policy="
#define MBARRIER "$sem= $scope= $space=shared remote= pred="
#define TENSOR_LOAD                                                                                \
    "cta_group $cache_hint *coords cache_policy= $load_mode=tile mbar_is_shared_addr=0"
#define WGMMA "M N K $in_dtype $out_dtype transA transB scaleA scaleB scaleD"
#define WGMMA_OPERANDS "M N K in_dtype out_dtype transA transB scaleA scaleB scaleD"
#define BLOCK_REDUCTION "value num_warps scratch * $op="
#define MATRIX "desc addr ldo sdo swizzle"

// clang-format off
static const ScriptSignature signatures[] = {
    {"ptx.cp_async", "ptx.cp_async",
     "dst_ptr src_ptr cp_size * " CACHE " prefetch_size=-1 predicate=-1 $fill_mode=",
     "dst_ptr src_ptr cp_size 0 0 prefetch_size predicate fill_mode"},
    {"ptx.cp_async.commit_group", "ptx.cp_async_commit_group", ""},
    {"ptx.cp_async.wait_group", "ptx.cp_async_wait_group", "num=0"},
    {"ptx.cp_async.mbarrier.arrive", "ptx.cp_async_mbarrier_arrive", "bar noinc=0 $space=shared"},
    {"ptx.cp_async.mbarrier.arrive.noinc", "ptx.cp_async_mbarrier_arrive", "bar $space=shared::cta",
     "bar 1 space"},

    {"ptx.mbarrier.init", "ptx.mbarrier_init", "bar thread_count"},
    {"ptx.mbarrier.arrive", "ptx.mbarrier_arrive", "bar * count= " MBARRIER,
     "bar count remote pred sem scope space ?count ?remote ?pred"},
    {"ptx.mbarrier.arrive.expect_tx", "ptx.mbarrier_arrive_expect_tx", "bar byte_count * " MBARRIER,
     "bar byte_count remote pred sem scope space ?remote ?pred"},
    {"ptx.mbarrier.arrive.no_complete", "ptx.mbarrier_arrive_no_complete",
     "bar count * $space=shared pred=", "bar count pred space ?pred"},
    {"ptx.mbarrier.try_wait", "ptx.mbarrier_try_wait", "bar phase"},
    {"ptx.mbarrier.try_wait_acquire_cluster", "ptx.mbarrier_try_wait_acquire_cluster", "bar phase"},

    {"cuda.warp_sum", "cuda.warp_reduce", "value width=32 * $op=sum", "value op width"},
    {"cuda.warp_max", "cuda.warp_reduce", "value width=32 * $op=max", "value op width"},
    {"cuda.warp_min", "cuda.warp_reduce", "value width=32 * $op=min", "value op width"},
    {"cuda.cta_sum", "cuda.cta_reduce", BLOCK_REDUCTION "sum", "value op num_warps scratch"},
    {"cuda.cta_max", "cuda.cta_reduce", BLOCK_REDUCTION "max", "value op num_warps scratch"},
    {"cuda.cta_min", "cuda.cta_reduce", BLOCK_REDUCTION "min", "value op num_warps scratch"},
    {"cuda.make_float2", "cuda.make_float2", "x y * $return_type=uint64", "x y"},
    {"nvshmem.my_pe", "nvshmem.my_pe", "* $return_type=int32", ""},
    {"nvshmem.n_pes", "nvshmem.n_pes", "* $return_type=int32", ""},

    {"ptx.bar.sync", "ptx.bar_sync", "name_bar_id thread_count"},
    {"ptx.bar.arrive", "ptx.bar_arrive", "name_bar_id thread_count"},
    {"ptx.barrier.sync", "ptx.barrier_sync", "name_bar_id thread_count"},
    {"ptx.barrier.cluster.arrive", "ptx.barrier_cluster_arrive", "$sem= aligned=1"},
    {"ptx.barrier.cluster.wait", "ptx.barrier_cluster_wait", "acquire=0 aligned=1"},
    {"ptx.fence", "ptx.fence", "$sem $scope"},
    {"ptx.fence.proxy_async", "ptx.fence_proxy_async", "$space="},
    {"ptx.fence.mbarrier_init", "ptx.fence_mbarrier_init", ""},
    {"ptx.mapa", "ptx.mapa", "ptr rank $space= $ptx_type=u64 $return_type=uint64"},
    {"ptx.map_shared_rank", "ptx.mapa", "ptr rank * $space= $ptx_type=u64 $return_type=uint64"},
    {"ptx.stmatrix", "ptx.stmatrix", "trans num $dtype smem_ptr *handles $shape=m8n8 $space=shared",
     "trans num dtype shape space smem_ptr handles"},

    {"ptx.cp_async_bulk_g2s_cta", "ptx.cp_async_bulk_g2s_cta",
     "dst_ptr src_ptr num_bytes mbarrier_ptr * " CACHE
     " ignore_oob=0 ignore_bytes_left=0 ignore_bytes_right=0",
     "dst_ptr src_ptr num_bytes ignore_bytes_left ignore_bytes_right mbarrier_ptr 0 0 ignore_oob"},
    {"ptx.cp_async_bulk_g2s_cluster", "ptx.cp_async_bulk_g2s_cluster",
     "dst_ptr src_ptr num_bytes mbarrier_ptr * " CACHE " multicast=0 cta_mask=0",
     "dst_ptr src_ptr num_bytes mbarrier_ptr cta_mask 0 0 multicast"},
    {"ptx.cp_async_bulk_s2s_cluster", "ptx.cp_async_bulk_s2s_cluster",
     "dst_ptr src_ptr num_bytes mbarrier"},
    {"ptx.cp_async.bulk.s2c", "ptx.cp_async_bulk_shared_to_cluster", "dst_ptr src_ptr size mbar"},
    {"ptx.cp_async_bulk_s2g", "ptx.cp_async_bulk_s2g",
     "dst_ptr src_ptr num_bytes * " CACHE " cp_mask=0 byte_mask=0",
     "dst_ptr src_ptr num_bytes byte_mask 0 0 cp_mask"},
    {"ptx.cp_async.bulk.commit_group", "ptx.cp_async_bulk_commit_group", ""},
    {"ptx.cp_async.bulk.wait_group", "ptx.cp_async_bulk_wait_group", "n=0 read=1"},
    {"ptx.cp_async.bulk.tensor.g2s_cta", "ptx.cp_async_bulk_tensor_g2s_cta",
     "dim dst_ptr mbar tensormap_addr " TENSOR_LOAD,
     "dim dst_ptr mbar tensormap_addr cta_group 0 0 load_mode mbar_is_shared_addr coords"},
    {"ptx.cp_async.bulk.tensor.g2s_cluster", "ptx.cp_async_bulk_tensor_g2s_cluster",
     "dim dst_ptr mbar tensormap_addr cta_mask " TENSOR_LOAD " multicast=-1",
     "dim dst_ptr mbar tensormap_addr cta_mask cta_group 0 0 load_mode mbar_is_shared_addr "
     "multicast coords"},
    {"ptx.cp_async.bulk.tensor.s2g", "ptx.cp_async_bulk_tensor_shared_to_global",
     "dim src_ptr tensormap_addr $cache_hint *coords cache_policy=",
     "dim src_ptr tensormap_addr 0 0 coords"},
    {"ptx.cp_async.bulk.tensor.s2g_reduce", "ptx.cp_async_bulk_tensor_shared_to_global_reduce",
     "dim src_ptr tensormap_addr $cache_hint $red_op *coords cache_policy=",
     "dim src_ptr tensormap_addr 0 0 red_op coords"},
    {"ptx.cp_async.bulk.tensor.prefetch", "ptx.cp_async_bulk_tensor_prefetch",
     "dim tensormap_addr $cache_hint *coords cache_policy=", "dim tensormap_addr 0 0 coords"},

    {"ptx.wgmma.encode_matrix_descriptor", "ptx.wgmma_encode_matrix_descriptor", MATRIX},
    {"cuda.wgmma.encode_matrix_descriptor", "cuda.wgmma_encode_matrix_descriptor", MATRIX},
    {"ptx.wgmma.mma_async.ss", "ptx.wgmma_mma_async_ss", "descA descB *accums " WGMMA,
     WGMMA_OPERANDS " descA descB accums"},
    {"ptx.wgmma.mma_async.rs", "ptx.wgmma_mma_async_rs", "descB *registers " WGMMA,
     WGMMA_OPERANDS " descB registers"},
    {"ptx.wgmma.fence", "ptx.wgmma_fence", ""},
    {"ptx.wgmma.commit_group", "ptx.wgmma_commit_group", ""},
    {"ptx.wgmma.wait_group", "ptx.wgmma_wait_group", "n"},
    {"ptx.wgmma.noop_barrier", "ptx.wgmma_noop_barrier", "reg"},

    {"ptx.tcgen05.alloc", "ptx.tcgen05_alloc", "dst_ptr n_cols cta_group=1"},
    {"ptx.tcgen05.dealloc", "ptx.tcgen05_dealloc", "taddr n_cols cta_group=1"},
    {"ptx.tcgen05.relinquish_alloc_permit", "ptx.tcgen05_relinquish_alloc_permit", "cta_group=1"},
    {"ptx.tcgen05.encode_matrix_descriptor", "ptx.tcgen05_encode_matrix_descriptor", MATRIX},
    {"cuda.tcgen05.encode_matrix_descriptor", "cuda.tcgen05_encode_matrix_descriptor", MATRIX},
    {"ptx.tcgen05.encode_instr_descriptor", "ptx.tcgen05_encode_instr_descriptor",
     "desc * $d_dtype $a_dtype $b_dtype M N K trans_a trans_b n_cta_groups=1 neg_a=0 neg_b=0 "
     "sat_d=0 is_sparse=0"},
    {"ptx.tcgen05.mma", "ptx.tcgen05_mma",
     "d_tmem_addr a_operand b_desc i_desc *masks $d_dtype $a_dtype $b_dtype use_a_tmem cta_group "
     "enable_input_d=1 scale_input_d=0 weight_stationary=0 pred=",
     "d_dtype a_dtype b_dtype d_tmem_addr a_operand b_desc i_desc use_a_tmem cta_group "
     "enable_input_d scale_input_d weight_stationary masks pred"},
    {"ptx.tcgen05.cp", "ptx.tcgen05_cp",
     "taddr src_desc * $shape cta_group=1 $multicast= $decompress= row=0 col=0"},
    {"ptx.tcgen05.ld", "ptx.tcgen05_ld", "src_addr *regs $shape num row=0 col=0 pack=0",
     "src_addr row col shape num pack regs"},
    {"ptx.tcgen05.st", "ptx.tcgen05_st", "dst_addr *regs $shape num row=0 col=0 unpack=0",
     "dst_addr row col shape num unpack regs"},
    {"ptx.tcgen05.commit", "ptx.tcgen05_commit", "bar cta_group=1 cta_mask=0 * pred="},
    {"ptx.tcgen05.wait.ld", "ptx.tcgen05_wait_ld", ""},
    {"ptx.tcgen05.wait.st", "ptx.tcgen05_wait_st", ""},
    {"ptx.tcgen05.fence.before_thread_sync", "ptx.tcgen05_fence_before_thread_sync", ""},
    {"ptx.tcgen05.fence.after_thread_sync", "ptx.tcgen05_fence_after_thread_sync", ""},
};
// clang-format on

const ScriptSignature *ir_signature_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (strcmp(signatures[i].name, name) == 0)
            return &signatures[i];
    }
    return NULL;
}

// A copy of the next item, or NULL at the end.
static char *next_item(Arena *arena, const char **list) {
    size_t length = strcspn(*list, " ");
    char *item = length ? arena_strndup(arena, *list, length) : NULL;
    *list += length + ((*list)[length] == ' ');
    return item;
}

static IrRef number_in(Arena *arena, const char *text) {
    return ir_int(arena, IR_INT32, strtol(text, NULL, 10));
}

typedef struct {
    Arena *arena;
    IrList arguments, keywords; // the arguments that are left
    size_t named;               // the keywords that were taken
    IrVec values;               // pairs, in the order of the parameters
} ArgumentBinding;

// False if it needs a value and has none, or one of the wrong kind.
static bool bind_parameter(ArgumentBinding *binding, char *parameter) {
    Arena *arena = binding->arena;
    bool is_string = *parameter == '$';
    char *name = parameter + is_string, *otherwise = strchr(name, '=');
    if (otherwise)
        *otherwise++ = '\0';
    IrRef value = ir_lookup(binding->keywords, name);
    if (binding->arguments.count) {
        value = *binding->arguments.items++;
        binding->arguments.count--;
    } else if (value) {
        binding->named++;
    } else if (otherwise && (is_string || *otherwise)) {
        value = is_string ? ir_string(arena, otherwise) : number_in(arena, otherwise);
    }
    if (value)
        VEC_PUSH(arena, binding->values, ir_pair(arena, name, value));
    return value ? (value->kind == IR_STRING) == is_string : otherwise != NULL;
}

static bool bind_arguments(ArgumentBinding *binding, const char *parameters) {
    for (char *item; (item = next_item(binding->arena, &parameters));) {
        if (*item != '*' && !bind_parameter(binding, item))
            return false;
        if (*item != '*')
            continue;
        if (!item[1] && binding->arguments.count)
            return false;
        IR_EACH (argument, binding->arguments)
            VEC_PUSH(binding->arena, binding->values, ir_pair(binding->arena, item + 1, argument));
        binding->arguments.count = 0;
    }
    return !binding->arguments.count && binding->named == binding->keywords.count;
}

// `item` is NULL for all of the parameters.
static void add_operands(Arena *arena, IrVec *operands, IrVec values, const char *item) {
    if (item && *item == '?')
        VEC_PUSH(arena, *operands,
                 ir_int(arena, IR_INT32, ir_lookup(ir_list_of(values), item + 1) != NULL));
    else if (item && *item <= '9')
        VEC_PUSH(arena, *operands, number_in(arena, item));
    IR_EACH (pair, values) {
        if (!item || strcmp(pair->pair.key, item) == 0)
            VEC_PUSH(arena, *operands, pair->pair.value);
    }
}

IrRef ir_signature_call(Arena *arena, const ScriptSignature *signature, IrList arguments,
                        IrList keywords) {
    ArgumentBinding binding = {arena, arguments, keywords};
    if (bind_arguments(&binding, signature->parameters)) {
        IrVec operands = {0};
        const char *list = signature->operands;
        if (!list)
            add_operands(arena, &operands, binding.values, NULL);
        for (char *item; list && (item = next_item(arena, &list));)
            add_operands(arena, &operands, binding.values, item);
        arguments = ir_list_of(operands);
    } else if (keywords.count) {
        return NULL;
    }
    IrType type = IR_VOID_TYPE;
    IrRef result = ir_lookup(ir_list_of(binding.values), "return_type");
    if (result && result->kind == IR_STRING)
        ir_type_parse(result->string, &type);
    const IrOpInfo *row = ir_intrinsic_named(signature->op);
    if (row && row->result == IR_RESULT_FIRST && arguments.count)
        type = arguments.items[0]->type;
    return IR_MAKE(arena, .kind = IR_CALL, .type = type,
                   .call = {IR_OP_UNMODELLED, signature->op, arguments});
}
