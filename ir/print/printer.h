// The printer's state, shared by the files of this folder.
#pragma once

#include "ir/print.h"
#include "ir/support/map.h"
#include "ir/support/text.h"

typedef struct {
    size_t uses;
    size_t weight;      // nodes printed for it, when large shared ones count as one
    uint32_t label;     // once printed: an expression's number, or a statement's line
    IrVec used_buffers; // of a statement: those that its own line accesses
} NodeUse;

typedef VEC(IrQuote *) Quotes;

typedef struct {
    Arena *arena;
    Text out;
    size_t limit;
    bool brief;       // one line, and no memory of what was printed
    bool plain_names; // no suffix to tell equal names apart
    unsigned indent;
    uint32_t line, labels;
    size_t line_start;
    Map uses;           // node -> NodeUse
    Map names;          // variable or buffer -> its name
    Map taken;          // hash of a name -> the last suffix tried
    Map wanted;         // statement -> Quotes
    Quotes *sought;     // those of the statement being printed
    Quotes on_line;     // found on this line, and waiting for its text
    IrRef statement;    // the latest to get a line
    IrPrinted *printed; // optional: then `lines` gathers the output
    void *context;
    Strings lines;
} Printer;

// How tightly an expression binds, as in Python.
typedef enum {
    BINDS_ANY,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_ATOM,
} Binding;

static inline bool print_is_full(const Printer *printer) {
    return printer->out.length > printer->limit;
}

// Text with holes: %n a node, %p a node as the right operand of a sum, %l an IrList, %u an IrList
// as a tuple, %s text, %q quoted text, %t a quoted IrType, %d an int64_t.
void print(Printer *printer, const char *format, ...);

void print_node(Printer *printer, IrRef node, Binding least);
void print_end_of_range(Printer *printer, IrRef min, IrRef extent);

// "(shape), dtype, ...": the arguments that declare a buffer. `owns_data` if it defines its
// pointer.
void print_buffer_details(Printer *printer, IrRef buffer, bool owns_data);

// A statement's or function's first line.
void print_head(Printer *printer, IrRef node);

const char *printed_name(Printer *printer, IrRef node);

// Finds what is shared in a function or statement. Names start afresh.
void print_survey(Printer *printer, IrRef root);

// The record of a node that is too large to print at each of its uses, else NULL.
NodeUse *print_shared(const Printer *printer, IrRef node);

// Tells the quotes that seek `node` that it was printed from `start` on.
void print_found(Printer *printer, IrRef node, size_t start);
