// The lines of a contract that speak of a parameter's elements, as a theory for the prover.
//
// They mention only loads of ORIGIN_INPUT, which read what the caller passed. So they say nothing
// of a parameter that the kernel may have written.
#pragma once

#include "analyzer/prove/prover.h"

// A parameter that the contract reads.
typedef struct {
    Term first; // the load of its first element
    unsigned width;
} ContractTable;

// Wherever the guard holds, so does the body.
typedef struct {
    TermVec vars; // counters, with whose own ranges the guard is complete
    Term guard, body;
    bool *used; // by a proof
    TermVec loads;
} Axiom;

typedef VEC(Axiom) Axioms;

typedef struct {
    Theory theory;
    Prover *prover;
    Prover *checker; // knows nothing of the contract
    VEC(ContractTable) tables;
    Axioms stated;   // what a witness must keep
    Axioms floating; // the same, but they compare floats, so no proof uses them
    Axioms rules;    // what proofs use: the stated ones, with steps summed over any distance
    Map cases;       // of each rule, for instances.c
    Term kept;       // what was last given, if some input keeps it
} Contract;

// ---- axioms.c
// The contract's table that the term is a load of, or NULL.
const ContractTable *contract_table(const Contract *contract, Term term);
void contract_add_table(Contract *contract, ContractTable table);
void contract_add(Contract *contract, Axiom axiom, bool has_floats);
bool contract_mentions(const Contract *contract, Term var);

typedef struct {
    Term guard, body;
} AxiomCase;
AxiomCase axiom_at(Prover *prover, const Axiom *axiom, const Term *values);

// ---- tables.c
// Extends the model of a formula to whole tables that keep the contract, or says what is amiss.
Refinement contract_complete(Contract *contract, Term formula, Model *model);

// ---- instances.c
// Once all is added, its theory is for the prover.
Contract *contract_new(Prover *prover);

// Whether some input keeps `given` and all that proofs may use.
SolutionKind contract_find_input(Contract *contract, Term given, TermVec sizes);
