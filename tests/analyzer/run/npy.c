// The .npy reader and writer, on files that NumPy saved.
#include "analyzer/run/npy.h"
#include "ir/support/file.h"
#include "tests/support/support.h"

#include <string.h>

static FileBytes saved(const char *name) {
    const char *path = arena_format(test_arena(), SOURCE_DIR "/fixtures/arrays/%s.npy", name);
    FileBytes file = file_read(test_arena(), path, SIZE_MAX);
    cr_assert_null(file.error, "%s", path);
    return file;
}

static const char *read_error(const char *bytes, size_t size) {
    const char *error = npy_read(test_arena(), (const uint8_t *)bytes, size, &(Array){0});
    return error ? error : "";
}

static Array read_saved(const char *name) {
    FileBytes file = saved(name);
    Array array;
    cr_assert_null(npy_read(test_arena(), (const uint8_t *)file.bytes, file.size, &array));
    return array;
}

Test(npy, each_type_has_its_values) {
    static const char *const types[] = {"int8",    "uint16",  "int32",  "int64",
                                        "float16", "float32", "float64"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Array array = read_saved(types[i]);
        cr_expect_str_eq(array_type_text(test_arena(), array.type, array.shape),
                         arena_format(test_arena(), "%s[2, 3, 4]", types[i]));
        cr_expect_str_eq(scalar_text(test_arena(), array.type, array_get(&array, 17)), "17");
    }
}

Test(npy, what_is_written_is_what_numpy_writes) {
    static const char *const names[] = {"bool", "scalar", "empty", "int8", "uint16", "float16"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Array array = read_saved(names[i]);
        Text written = npy_write(test_arena(), &array);
        FileBytes file = saved(names[i]);
        cr_expect(written.length == file.size && memcmp(written.data, file.bytes, file.size) == 0,
                  "%s", names[i]);
    }
}

Test(npy, what_holds_no_real_numbers_is_refused) {
    assert_contains(read_error(saved("complex").bytes, saved("complex").size), "'<c8' is not");
    assert_contains(read_error(saved("records").bytes, saved("records").size), "records");
    assert_contains(read_error("PK\3\4", 4), ".npz");
}

Test(npy, every_truncation_is_refused) {
    FileBytes file = saved("version2");
    for (size_t size = 0; size < file.size; size++)
        assert_contains(read_error(arena_copy(test_arena(), file.bytes, size), size),
                        size < 8 ? "not a .npy file" : "cut short");
}

Test(npy, a_vast_shape_allocates_nothing) {
    static const char file[] = "\x93NUMPY\1\0\x50\0{'descr': '<f8', 'fortran_order': False, "
                               "'shape': (4294967296, 4294967296)}      ";
    assert_contains(read_error(file, sizeof file), "cut short: 2 bytes of data are too few");
}
