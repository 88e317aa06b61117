#include "tests/viz/drawing.h"

#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>

VizInput script(const char *source) {
    return (VizInput){test_module(source), "kernel.py"};
}

// Takes libxml's string, and turns its no-break spaces into plain ones.
static const char *own(Arena *arena, xmlChar *string) {
    Text text = {.arena = arena};
    for (const char *at = (const char *)string; at && *at; at++) {
        bool no_break = strncmp(at, "\xc2\xa0", 2) == 0;
        text_add_bytes(&text, no_break ? " " : at, 1);
        at += no_break;
    }
    xmlFree(string);
    return text_string(&text);
}

static const char *attribute(Arena *arena, xmlNode *element, const char *name) {
    return own(arena, xmlGetProp(element, (const xmlChar *)name));
}

static void collect(Drawing *drawing, xmlNode *element, const char *tooltip) {
    Arena *arena = drawing->arena;
    for (; element; element = xmlNextElementSibling(element)) {
        const char *name = (const char *)element->name;
        cr_assert(strstr(" svg g a title text polygon polyline path ellipse ",
                         arena_format(arena, " %s ", name)),
                  "an element named %s", name);
        if (strcmp(name, "text") == 0)
            VEC_PUSH(arena, drawing->texts,
                     (SvgText){own(arena, xmlNodeGetContent(element)), tooltip,
                               strtod(attribute(arena, element, "x"), NULL),
                               strtod(attribute(arena, element, "y"), NULL)});
        collect(drawing, xmlFirstElementChild(element),
                strcmp(name, "a") == 0 ? attribute(arena, element, "title") : tooltip);
    }
}

static const char *join_words(const Drawing *drawing) {
    Text words = {.arena = drawing->arena};
    VEC_EACH (text, drawing->texts) {
        text_add(&words, text->text + strspn(text->text, " "));
        if (words.length && words.data[words.length - 1] != ' ')
            text_add(&words, " ");
    }
    return text_string(&words);
}

Drawing read_back(Picture *picture) {
    Drawing drawing = {picture->arena, picture->graph};
    Image image = picture_render(picture, FORMAT_SVG);
    cr_assert_null(image.error, "%s", image.error);
    xmlDoc *document = xmlReadMemory(image.bytes, (int)image.size, NULL, NULL, XML_PARSE_NONET);
    cr_assert(document, "the SVG is not well formed");
    collect(&drawing, xmlDocGetRootElement(document), "");
    xmlFreeDoc(document);
    drawing.words = join_words(&drawing);
    return drawing;
}

Drawing draw(VizRequest request) {
    // Small kernels often leave part of an output alone.
    request.check.ignored[RULE_UNWRITTEN_OUTPUT] = true;
    VizResult result = viz_draw(test_arena(), &request);
    cr_assert_null(result.error, "%s", result.error);
    return read_back(result.picture);
}

const SvgText *text_with(const Drawing *drawing, const char *part) {
    VEC_EACH (text, drawing->texts) {
        if (strstr(text->text, part))
            return text;
    }
    cr_assert_fail("no text has '%s' in: %s", part, drawing->words);
    abort();
}

size_t count_texts(const Drawing *drawing, const char *part) {
    size_t count = 0;
    VEC_EACH (text, drawing->texts)
        count += strstr(text->text, part) != NULL;
    return count;
}

bool says(const Drawing *drawing, const char *words) {
    return strstr(drawing->words, words);
}

Agnode_t *node_with(const Drawing *drawing, const char *part) {
    Agraph_t *graph = drawing->graph;
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
        if (strstr(agget(node, "label"), part))
            return node;
    }
    cr_assert_fail("no node has '%s' in: %s", part, drawing->words);
    abort();
}

Agedge_t *edge_between(const Drawing *drawing, const char *from, const char *to) {
    return agedge(drawing->graph, node_with(drawing, from), node_with(drawing, to), NULL, false);
}

Agedge_t *race_edge(const Drawing *drawing) {
    Agraph_t *graph = drawing->graph;
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
        for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge)) {
            const char *class = agget(edge, "class");
            if (class && strcmp(class, "race") == 0)
                return edge;
        }
    }
    return NULL;
}

static Agraph_t *innermost(Agraph_t *graph, Agnode_t *node) {
    for (Agraph_t *inner = agfstsubg(graph); inner; inner = agnxtsubg(inner)) {
        if (agsubnode(inner, node, false))
            return innermost(inner, node);
    }
    return graph;
}

const char *cluster_label(const Drawing *drawing, Agnode_t *node) {
    return agget(innermost(drawing->graph, node), "label");
}
