// The identity of lists and dictionaries. One keeps known items only while every change to it is
// followed; a tuple has a box too, since it may hold a list.
#include "ir/read/script/host.h"

#include <string.h>

enum { DEEPEST_BOX = 64, HEAVIEST_BOX = 100 * 1000, ITEMS_IN_A_STEP = 16 };

typedef struct ScriptBox {
    Arena *arena;
    PyRef origin;
    Map *changing;          // where its origin is listed if it changes at an unknown time
    uint64_t epoch, branch; // in which it was made
    ScriptValues items;
    VEC(struct ScriptBox *) holders;
    size_t depth, weight;         // with what it holds
    const ScriptRoot *changed_in; // optional: the run that followed a change to it
    ScriptValues former;          // the lists and functions that it has held
    uint64_t escaped_in;          // the last epoch in which it did
    bool is_mutable, is_lost;
} ScriptBox;

static bool is_container(ScriptValue value) {
    return value.kind == VALUE_LIST || value.kind == VALUE_DICT;
}

static void lose(ScriptBox *box) {
    if (box->is_lost)
        return;
    box->is_lost = true;
    VEC_EACH (holder, box->holders)
        lose(*holder);
}

static ScriptBox *new_box(Translator *t, ScriptValue value, PyRef origin);

static void hold_items(Translator *t, ScriptBox *box) {
    box->depth = box->weight = 1;
    VEC_EACH (item, box->items) {
        box->weight++;
        if (!is_container(*item))
            continue;
        ScriptBox *inner = item->box ? item->box : new_box(t, *item, box->origin);
        item->box = inner;
        item->items = inner->items;
        if (inner->arena == box->arena)
            VEC_PUSH(box->arena, inner->holders, box);
        // An iterator is used up by its first reader.
        box->is_lost |= inner->is_lost || (item->text && strcmp(item->text, "iterator") == 0);
        box->weight += inner->weight;
        box->depth = inner->depth < box->depth ? box->depth : inner->depth + 1;
    }
    box->is_lost |= box->depth > DEEPEST_BOX || box->weight > HEAVIEST_BOX;
}

static ScriptBox *new_box(Translator *t, ScriptValue value, PyRef origin) {
    const ScriptRoot *root = t->host->root;
    ScriptBox *box = ARENA_NEW(t->scratch, ScriptBox);
    *box = (ScriptBox){
        t->scratch,
        origin,
        &t->host->changing[root->closure && !root->cases && root->closure->syntax->items.count],
        t->epoch,
        t->branch,
        value.items};
    box->is_mutable = value.kind == VALUE_DICT || (value.text && strcmp(value.text, "list") == 0);
    box->is_lost = box->is_mutable && origin &&
                   ((t->host->trusts_no_list && !t->kernel) || map_get(box->changing, origin));
    hold_items(t, box);
    return box;
}

ScriptValue script_current(Translator *t, ScriptValue value, PyRef origin) {
    if (!is_container(value) || !t->host)
        return value;
    value.box = value.box ? value.box : new_box(t, value, origin);
    value.items = value.box->items;
    host_spend(t, value.box->is_lost ? 0 : value.box->weight / ITEMS_IN_A_STEP);
    // Another run may start at any time, but a test starts after the file has run.
    const ScriptRoot *changer = value.box->changed_in, *root = t->host->root;
    if (!value.box->is_lost && (!changer || changer == root || root->cases))
        return value;
    if (script_in_python(t))
        script_escape(t, value); // what it holds can now be reached unseen
    return script_opaque("a list or a dictionary that may have changed, or is too large");
}

ScriptValue script_iterator(Translator *t, ScriptValues items, ScriptValues sources) {
    ScriptValue iterator = script_current(t, script_sequence("iterator", items), NULL);
    VEC_EACH (source, sources) {
        if (iterator.box && source->box && source->box->arena == iterator.box->arena)
            VEC_PUSH(source->box->arena, source->box->holders, iterator.box);
    }
    return iterator;
}

bool script_is_unchanged(Translator *t, ScriptValue value) {
    ScriptValue now = script_current(t, value, NULL);
    return now.kind == value.kind && (!value.box || now.items.items == value.items.items);
}

// What was read of it in the meantime may be wrong, unless the change comes in its own epoch.
static void note_change(Translator *t, ScriptBox *box) {
    if (box->epoch != t->epoch && box->origin)
        t->host->must_repeat |=
            map_add(t->host->outline->source->scratch, box->changing, box->origin);
}

void script_change(Translator *t, ScriptValue container, ScriptValues items) {
    ScriptBox *box = container.box;
    if (!box || !box->is_mutable)
        script_give_up(t, "a change to something that is no list");
    if (box->epoch != t->epoch || box->branch != t->branch) {
        script_escape(t, container);
        VEC_EACH (item, items)
            script_escape(t, *item);
        return;
    }
    for (size_t i = 0; i < box->items.count && i < items.count; i++) {
        ScriptValue old = box->items.items[i];
        if (old.kind == VALUE_CLOSURE || (old.box && old.box != items.items[i].box))
            VEC_PUSH(box->arena, box->former, old);
    }
    box->items = items;
    box->changed_in = t->host->root;
    hold_items(t, box);
    VEC_EACH (holder, box->holders)
        lose(*holder);
}

void script_escape_items(Translator *t, ScriptValue value) {
    ScriptValues items = value.box ? value.box->items : value.items;
    for (size_t i = 0; is_container(value) && i < items.count; i++)
        script_escape(t, items.items[i]);
}

static void escape_closure(Translator *t, ScriptClosure *closure) {
    ScriptHost *host = t->host;
    const ScriptEscape *last = map_get(&host->escaped, closure->syntax);
    if (last && last->root == host->root)
        return;
    map_put(host->scratch, &host->escaped, closure->syntax,
            arena_copy(host->scratch, &(ScriptEscape){last, host->root}, sizeof *last));
    if (closure->syntax->kind == PY_LAMBDA) {
        // A function has a run of its own, which shows what it changes. A lambda has none.
        ScriptScope *scope = t->scope;
        uint64_t epoch = t->epoch;
        t->scope = closure->scope;
        t->epoch = ++t->host->moment;
        script_abandon(t, closure->syntax->a);
        t->scope = scope;
        t->epoch = epoch;
    }
}

void script_escape(Translator *t, ScriptValue value) {
    ScriptBox *box = value.box;
    if (!t->host || (box && box->escaped_in == t->epoch) || t->depth > IR_MAX_DEPTH)
        return;
    if (box) {
        box->escaped_in = t->epoch;
        host_spend(t, box->items.count / ITEMS_IN_A_STEP);
        if (box->is_mutable) {
            note_change(t, box);
            lose(box);
        }
    }
    t->depth++;
    if (value.kind == VALUE_CLOSURE)
        escape_closure(t, value.closure);
    script_escape_items(t, value);
    for (size_t i = 0; box && box->epoch != t->epoch && i < box->former.count; i++)
        script_escape(t, box->former.items[i]);
    t->depth--;
}

void script_escape_name(Translator *t, const char *name) {
    const ScriptScope *scope = t->scope;
    while (scope && !map_get(&scope->names, name))
        scope = scope->parent;
    // Another run may meet any of the values that the name has had.
    for (const NameBinding *binding = scope ? map_get(&scope->names, name) : NULL; binding;
         binding = scope->root && scope->root != t->host->root ? binding->shadowed : NULL) {
        host_spend(t, 1);
        script_escape(t, binding->value);
    }
}

void script_abandon(Translator *t, PyRef expression) {
    if (!expression || !t->host)
        return;
    if (expression->kind == PY_NAME)
        script_escape_name(t, expression->text);
    t->depth++;
    script_abandon(t, expression->a);
    script_abandon(t, expression->b);
    script_abandon(t, expression->c);
    VEC_EACH (item, expression->items)
        script_abandon(t, *item);
    t->depth--;
}
