// The parts that the stories of conflicts share.
#include "analyzer/check/races/races.h"
#include "ir/layout.h"
#include "ir/support/text.h"

const char *cell_text(Arena *arena, const Access *access, Model *model) {
    Text text = {arena};
    if (!access->view) {
        text_format(&text, "element %s of %s",
                    wide_text(wide_div(model_value(model, access->address), access->width)).text,
                    storage_name(access->storage));
        return text_string(&text);
    }
    text_format(&text, "%s[", ir_name(access->buffer));
    for (size_t i = 0; i < ir_named_shape(access->buffer).count; i++)
        text_format(&text, "%s%s", i ? ", " : "",
                    wide_text(model_value(model, access->indices[i])).text);
    text_add(&text, "]");
    return text_string(&text);
}

const char *access_verb(const Access *access) {
    return access->atomic ? "updates" : access->writes ? "writes" : "reads";
}
