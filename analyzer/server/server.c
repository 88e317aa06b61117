#include "analyzer/server/server.h"

#include "analyzer/command/files.h"
#include "analyzer/server/answers.h"
#include "analyzer/server/inbox.h"

#include <cJSON.h>
#include <string.h>

// JSON-RPC's and the protocol's.
enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    NOT_INITIALIZED = -32002,
};

enum { SYNC_INCREMENTAL = 2 };

typedef struct Document {
    struct Document *next;
    Arena *arena, *text_arena;
    const char *uri, *text;
    int version;
    Review *published; // optional; of an earlier text, if the document is stale
    Review *current;   // optional: of this text, while the document is stale
    bool is_stale;
} Document;

struct Server {
    Arena *arena;
    ServerOutput *output;
    void *context;
    ServerState state;
    Inbox inbox;
    Document *documents; // the one that was edited last comes first
};

// A message that is being handled.
typedef struct {
    Server *server;
    Arena *arena;
    const cJSON *id, *params; // each optional
    Document *document;       // that it names, if that is open
} Message;

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *text_member(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(member(object, key));
}

static bool read_position(const cJSON *object, EditorPosition *position) {
    const cJSON *line = member(object, "line"), *unit = member(object, "character");
    if (!cJSON_IsNumber(line) || !cJSON_IsNumber(unit) || line->valueint < 0 || unit->valueint < 0)
        return false;
    *position = (EditorPosition){(uint32_t)line->valueint, (uint32_t)unit->valueint};
    return true;
}

static bool read_range(const cJSON *object, EditorPosition *start, EditorPosition *end) {
    const cJSON *range = member(object, "range");
    return read_position(member(range, "start"), start) && read_position(member(range, "end"), end);
}

static Json begin(Arena *arena) {
    Json json = {.text = {arena}};
    json_open(&json, NULL, '{');
    json_string(&json, "jsonrpc", "2.0");
    return json;
}

static void send_json(const Server *server, Json *json) {
    json_close(json, '}');
    server->output(text_string(&json->text), server->context);
}

static Json begin_reply(const Message *message) {
    Json json = begin(message->arena);
    if (cJSON_IsNumber(message->id))
        json_real(&json, "id", message->id->valuedouble);
    else
        json_string(&json, "id", cJSON_GetStringValue(message->id));
    return json;
}

static void refuse(const Message *message, int code, const char *reason) {
    Json json = begin_reply(message);
    json_open(&json, "error", '{');
    json_int(&json, "code", code);
    json_string(&json, "message", reason);
    json_close(&json, '}');
    send_json(message->server, &json);
}

static void reply_null(const Message *message) {
    Json json = begin_reply(message);
    json_string(&json, "result", NULL);
    send_json(message->server, &json);
}

static Json begin_notification(Arena *arena, const char *method) {
    Json json = begin(arena);
    json_string(&json, "method", method);
    json_open(&json, "params", '{');
    return json;
}

static void publish(const Server *server, const Document *document, const Review *review) {
    Arena *scratch = arena_new(server->arena);
    Json json = begin_notification(scratch, "textDocument/publishDiagnostics");
    json_string(&json, "uri", document->uri);
    json_int(&json, "version", document->version);
    answer_diagnostics(&json, document->uri, review);
    json_close(&json, '}');
    send_json(server, &json);
    arena_free(scratch);
}

// Of the present text. It may not have checked anything yet.
static Review *review_of(Document *document) {
    if (document->is_stale && !document->current)
        document->current = review_start(
            document->arena, uri_path(document->text_arena, document->uri), document->text);
    return document->is_stale ? document->current : document->published;
}

static void work_on(const Server *server, Document *document) {
    Review *review = review_of(document);
    if (!review_is_done(review))
        review_step(review, document->published);
    if (!review_is_done(review))
        return;
    publish(server, document, review);
    if (document->published)
        arena_free(document->published->arena);
    document->published = review;
    document->current = NULL;
    document->is_stale = false;
}

bool server_work(Server *server) {
    Document *document = server->documents;
    while (document && !document->is_stale)
        document = document->next;
    if (!document || server->state != SERVER_RUNNING)
        return false;
    work_on(server, document);
    return true;
}

static void make_stale(Document *document) {
    if (document->current)
        arena_free(document->current->arena);
    document->current = NULL;
    document->is_stale = true;
}

// Replaces the bytes from `start` to `end` of its text.
static void splice(Document *document, const char *start, const char *end, const char *text) {
    Text spliced = {.arena = arena_new(document->arena)};
    text_add_bytes(&spliced, document->text, (size_t)(start - document->text));
    text_add(&spliced, text);
    text_add(&spliced, end);
    arena_free(document->text_arena);
    document->text_arena = spliced.arena;
    document->text = text_string(&spliced);
    make_stale(document);
}

static void apply_change(Document *document, const cJSON *change) {
    const char *text = text_member(change, "text");
    const char *start = document->text, *end = strchr(start, '\0');
    EditorPosition from, to;
    if (read_range(change, &from, &to)) {
        LineStarts lines = line_starts(document->text_arena, document->text);
        start = position_address(lines, from);
        end = position_address(lines, to);
    }
    if (text)
        splice(document, start, end < start ? start : end, text);
}

static void unlink_document(Server *server, const Document *document) {
    Document **link = &server->documents;
    while (*link != document)
        link = &(*link)->next;
    *link = document->next;
}

static void link_document(Server *server, Document *document) {
    document->next = server->documents;
    server->documents = document;
}

static void close_document(Server *server, Document *document) {
    publish(server, document, &(Review){0});
    unlink_document(server, document);
    arena_free(document->arena);
}

static void did_close(const Message *message) {
    if (message->document)
        close_document(message->server, message->document);
}

static void did_open(const Message *message) {
    const cJSON *opened = member(message->params, "textDocument");
    const char *uri = text_member(opened, "uri"), *language = text_member(opened, "languageId");
    const cJSON *version = member(opened, "version");
    if (!uri || !(path_ends_with(uri, ".py") || (language && strcmp(language, "python") == 0)))
        return;
    did_close(message);
    Arena *arena = arena_new(message->server->arena);
    Document *document = ARENA_NEW(arena, Document);
    *document = (Document){NULL,
                           arena,
                           arena_new(arena),
                           arena_strdup(arena, uri),
                           "",
                           version ? version->valueint : 0,
                           .is_stale = true};
    link_document(message->server, document);
    apply_change(document, opened);
}

static void did_change(const Message *message) {
    Document *document = message->document;
    const cJSON *version = member(member(message->params, "textDocument"), "version");
    if (!document || (cJSON_IsNumber(version) && version->valueint < document->version))
        return;
    document->version = cJSON_IsNumber(version) ? version->valueint : document->version;
    const cJSON *changes = member(message->params, "contentChanges");
    for (const cJSON *change = changes ? changes->child : NULL; change; change = change->next)
        apply_change(document, change);
    unlink_document(message->server, document);
    link_document(message->server, document);
}

// The config file may have changed.
static void check_again(const Message *message) {
    for (Document *document = message->server->documents; document; document = document->next)
        make_stale(document);
}

static void did_save(const Message *message) {
    if (message->document)
        make_stale(message->document);
}

static void hover(const Message *message) {
    EditorPosition position;
    if (!read_position(member(message->params, "position"), &position)) {
        refuse(message, INVALID_PARAMS, "expected a position");
    } else if (!message->document) {
        reply_null(message);
    } else {
        Json json = begin_reply(message);
        answer_hover(&json, review_of(message->document), position);
        send_json(message->server, &json);
    }
}

static void code_action(const Message *message) {
    Document *document = message->document;
    EditorPosition start, end;
    if (!read_range(message->params, &start, &end)) {
        refuse(message, INVALID_PARAMS, "expected a range");
    } else if (!document) {
        reply_null(message);
    } else {
        while (document->is_stale)
            work_on(message->server, document);
        Json json = begin_reply(message);
        answer_actions(&json, document->uri, document->published, start.line + 1, end.line + 1);
        send_json(message->server, &json);
    }
}

static void initialize(const Message *message) {
    Json json = begin_reply(message);
    json_open(&json, "result", '{');
    json_open(&json, "capabilities", '{');
    json_string(&json, "positionEncoding", "utf-16");
    json_open(&json, "textDocumentSync", '{');
    json_bool(&json, "openClose", true);
    json_int(&json, "change", SYNC_INCREMENTAL);
    json_bool(&json, "save", true);
    json_close(&json, '}');
    json_bool(&json, "hoverProvider", true);
    json_open(&json, "codeActionProvider", '{');
    json_strings(&json, "codeActionKinds", (const char *[]){"quickfix"}, 1);
    json_close(&json, '}');
    json_close(&json, '}');
    json_open(&json, "serverInfo", '{');
    json_string(&json, "name", "tirlint");
    json_string(&json, "version", TIRLINT_VERSION);
    json_close(&json, '}');
    json_close(&json, '}');
    send_json(message->server, &json);
    message->server->state = SERVER_RUNNING;
}

static void shut_down(const Message *message) {
    reply_null(message);
    message->server->state = SERVER_SHUT_DOWN;
}

static const struct {
    const char *name;
    void (*handle)(const Message *message);
    bool is_request;
} methods[] = {
    {"initialize", initialize, true},
    {"shutdown", shut_down, true},
    {"textDocument/didOpen", did_open},
    {"textDocument/didChange", did_change},
    {"textDocument/didSave", did_save},
    {"textDocument/didClose", did_close},
    {"textDocument/hover", hover, true},
    {"textDocument/codeAction", code_action, true},
    {"workspace/didChangeWatchedFiles", check_again},
};

// A notification gets no answer, whatever is wrong with it.
static void dispatch(const Message *message, const char *method) {
    Server *server = message->server;
    if (strcmp(method, "exit") == 0) {
        server->state = server->state == SERVER_SHUT_DOWN ? SERVER_EXITED : SERVER_ABANDONED;
        return;
    }
    size_t at = 0;
    while (at < COUNT_OF(methods) && strcmp(methods[at].name, method) != 0)
        at++;
    bool exists = at < COUNT_OF(methods) && methods[at].is_request == (message->id != NULL);
    bool is_in_turn =
        server->state == (strcmp(method, "initialize") == 0 ? SERVER_NEW : SERVER_RUNNING);
    if (exists && is_in_turn)
        methods[at].handle(message);
    else if (message->id && is_in_turn)
        refuse(message, METHOD_NOT_FOUND, "the server has no such method");
    else if (message->id && server->state == SERVER_NEW)
        refuse(message, NOT_INITIALIZED, "the server is not initialized");
    else if (message->id)
        refuse(message, INVALID_REQUEST, "the server no longer takes this request");
}

static void release_tree(void *tree) {
    cJSON_Delete(tree);
}

static void handle(Message message, Mail mail) {
    cJSON *tree = cJSON_ParseWithLengthOpts(mail.body, mail.size + 1, NULL, true);
    arena_defer(message.arena, release_tree, tree);
    message.id = member(tree, "id");
    message.params = member(tree, "params");
    const char *method = text_member(tree, "method");
    const char *uri = text_member(member(message.params, "textDocument"), "uri");
    message.document = uri ? message.server->documents : NULL;
    while (message.document && strcmp(message.document->uri, uri) != 0)
        message.document = message.document->next;
    if (!tree)
        refuse(&message, PARSE_ERROR, "the message is not JSON");
    else if (method)
        dispatch(&message, method);
    else if (!member(tree, "result") && !member(tree, "error"))
        refuse(&message, INVALID_REQUEST, "the message has no method");
}

// It may have been an edit of any document, and findings in a text that nobody has would be false.
static void lose_message(const Message *message) {
    enum { MESSAGE_WARNING = 2 };
    Server *server = message->server;
    while (server->documents)
        close_document(server, server->documents);
    Json json = begin_notification(message->arena, "window/showMessage");
    json_int(&json, "type", MESSAGE_WARNING);
    json_string(&json, "message",
                arena_format(message->arena,
                             "tirlint passed over a message of more than %d MiB. Open a file "
                             "again to have it checked.",
                             LARGEST_MESSAGE >> 20));
    json_close(&json, '}');
    send_json(server, &json);
}

Server *server_new(Arena *arena, ServerOutput *output, void *context) {
    Server *server = ARENA_NEW(arena, Server);
    *server = (Server){arena, output, context, .inbox.parent = arena};
    return server;
}

ServerState server_receive(Server *server, const char *bytes, size_t size) {
    inbox_add(&server->inbox, bytes, size);
    for (bool more = true; more && server->state < SERVER_EXITED;) {
        Message message = {server, arena_new(server->arena)};
        Mail mail = inbox_take(&server->inbox, message.arena);
        switch (mail.kind) {
        case MAIL_NONE: more = false; break;
        case MAIL_MESSAGE: handle(message, mail); break;
        case MAIL_TOO_LARGE: lose_message(&message); break;
        case MAIL_GARBLED: server->state = SERVER_GARBLED; break;
        }
        arena_free(message.arena);
    }
    return server->state;
}
