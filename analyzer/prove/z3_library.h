// Z3, loaded on first use: linking it would cost every run tens of milliseconds.
#pragma once

#include "ir/support/arena.h"

#include <z3.h>

// clang-format off
#define Z3_FUNCTIONS(X) \
    X(mk_config) X(del_config) X(mk_context) X(del_context) X(set_error_handler) \
    X(get_error_code) X(mk_simple_solver) X(params_set_bool) X(solver_inc_ref) \
    X(solver_dec_ref) X(solver_assert) X(solver_check) X(solver_get_model) X(solver_set_params) \
    X(mk_params) X(params_inc_ref) X(params_dec_ref) X(params_set_uint) X(mk_string_symbol) \
    X(mk_int_symbol) X(model_inc_ref) X(model_dec_ref) X(model_eval) X(get_numeral_string) \
    X(mk_int_sort) X(mk_bv_sort) X(mk_const) X(mk_numeral) X(mk_and) X(mk_or) X(mk_not) X(mk_eq) \
    X(mk_ite) X(mk_add) X(mk_mul) X(mk_div) X(mk_le) X(mk_bvadd) X(mk_bvmul) X(mk_bvsle) \
    X(mk_bvsdiv) X(mk_bvsmod) X(mk_bvand) X(mk_bvor) X(mk_bvxor) X(mk_tactic) \
    X(tactic_inc_ref) X(tactic_dec_ref) X(mk_solver_from_tactic) X(mk_solver_for_logic) \
    X(solver_push) X(solver_pop) X(mk_func_decl) X(mk_app) X(solver_from_string) X(mk_real_sort)
// clang-format on

typedef struct Z3 {
    Z3_context context;
    Z3_tactic nlsat;
    Z3_solver linear;      // optional
    unsigned input_probes; // made so far, for witnesses of nonlinear formulas on inputs
#define X(name) __typeof__(Z3_##name) *name; // NOLINT(bugprone-macro-parentheses): a member's name
    Z3_FUNCTIONS(X)
#undef X
} Z3;

// False near a cap on memory, where Z3 would crash rather than fail. `z3` is NULL if it is yet to
// be opened.
bool z3_has_room(const Z3 *z3);

// A fresh context that ends with the arena, or NULL if the library could not be loaded.
Z3 *z3_open(Arena *arena);

// The budget is in Z3's resource units. `simplex` picks its older solver for arithmetic.
void z3_configure(Z3 *z3, Z3_solver solver, unsigned budget, bool simplex);
