#include "ir/type.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A width of 0 means that the digits follow the name. A code's first entry is today's spelling.
static const struct {
    const char *name;
    IrTypeCode code;
    uint16_t bits;
} spellings[] = {
    {"int", IR_INT, 0},
    {"float", IR_FLOAT, 0},
    {"uint", IR_UINT, 0},
    {"bool", IR_BOOL, 1},
    {"handle", IR_HANDLE, 64},
    {"bfloat16", IR_BFLOAT, 16},
    {"float8_e3m4", IR_FLOAT8_E3M4, 8},
    {"float8_e4m3", IR_FLOAT8_E4M3, 8},
    {"float8_e4m3b11fnuz", IR_FLOAT8_E4M3B11FNUZ, 8},
    {"float8_e4m3fn", IR_FLOAT8_E4M3FN, 8},
    {"float8_e4m3fnuz", IR_FLOAT8_E4M3FNUZ, 8},
    {"float8_e5m2", IR_FLOAT8_E5M2, 8},
    {"float8_e5m2fnuz", IR_FLOAT8_E5M2FNUZ, 8},
    {"float8_e8m0fnu", IR_FLOAT8_E8M0FNU, 8},
    {"float6_e2m3fn", IR_FLOAT6_E2M3FN, 6},
    {"float6_e3m2fn", IR_FLOAT6_E3M2FN, 6},
    {"float4_e2m1fn", IR_FLOAT4_E2M1FN, 4},
    {"custom[]", IR_CUSTOM, 0},
    {"uint128", IR_CUSTOM, 128},
    {"int128", IR_CUSTOM, 128},
    {"e4m3_float8", IR_FLOAT8_E4M3FN, 8},
    {"e5m2_float8", IR_FLOAT8_E5M2, 8},
};

static bool skip(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

static bool read_count(const char **text, uint16_t *count) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *count = (uint16_t)value;
    return value >= 1 && value <= UINT16_MAX;
}

static bool width_exists(IrType type) {
    if (type.code == IR_FLOAT)
        return type.bits == 16 || type.bits == 32 || type.bits == 64;
    return !ir_type_is_integer(type) || type.bits <= 64;
}

static bool parse_suffix(const char *text, IrType type, IrType *result) {
    if (!type.bits && !read_count(&text, &type.bits))
        return false;
    type.scalable = skip(&text, "xvscale");
    if ((skip(&text, "x") || type.scalable) && !read_count(&text, &type.lanes))
        return false;
    if (*text || !width_exists(type))
        return false;
    *result = type;
    return true;
}

bool ir_type_parse(const char *text, IrType *type) {
    if (!*text || strcmp(text, "void") == 0) {
        *type = IR_VOID_TYPE;
        return true;
    }
    if (skip(&text, "custom[tfloat32]")) // TileLang's, which is stored as a float32
        return parse_suffix(text, IR_FLOAT32, type);
    if (skip(&text, "custom[float4_e2m1_unpacked]"))
        return parse_suffix(text, IR_TYPE(IR_CUSTOM, 8), type);
    if (skip(&text, "custom[")) {
        const char *close = strchr(text, ']');
        return close && parse_suffix(close + 1, IR_TYPE(IR_CUSTOM, 0), type);
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char *rest = text;
        if (skip(&rest, spellings[i].name) &&
            parse_suffix(rest, IR_TYPE((uint8_t)spellings[i].code, spellings[i].bits), type))
            return true;
    }
    return false;
}

IrTypeName ir_type_name(IrType type) {
    IrTypeName name = {"void"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (spellings[i].code != type.code ||
            (type.code == IR_CUSTOM && type.bits == 128 && !spellings[i].bits))
            continue;
        // A precision of 0 prints nothing for the value 0.
        bool vector = ir_type_is_vector(type);
        snprintf(name.text, sizeof name.text, "%s%.0u%s%s%.0u", spellings[i].name,
                 spellings[i].bits ? 0U : type.bits, type.scalable ? "xvscale" : "",
                 vector ? "x" : "", vector ? type.lanes : 0U);
        break;
    }
    return name;
}
