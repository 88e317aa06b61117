#include "analyzer/cli/cache.h"

#include "analyzer/report/codec.h"

#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Compiled in, so that there is one library fewer to load.
#define XXH_INLINE_ALL
#include <xxhash.h>

const char *content_hash(Arena *arena, const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return arena_format(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

// The notes of an ELF object hold its build id, a hash that the linker took of its code.
static int hash_notes(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    uint64_t *hash = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const void *notes = (const void *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            *hash = XXH3_64bits_withSeed(notes, segment->p_filesz, *hash);
    }
    return 0;
}

// With its length, so that two lists of texts never read alike.
static void add_field(Text *text, const char *label, const char *value) {
    if (value)
        text_format(text, "%s %zu:%s\n", label, strlen(value), value);
}

// Loading Z3 to ask for its version would cost more than a cached check. What decides which Z3 is
// found stands in: the loader's index, which every installation renews, and its search path.
static void add_build(Text *text) {
    uint64_t loaded = 0;
    dl_iterate_phdr(hash_notes, &loaded);
    struct stat index = {0};
    stat("/etc/ld.so.cache", &index);
    text_format(text, "%s %" PRIx64 " %jd %jd\n", TIRLINT_VERSION, loaded, (intmax_t)index.st_mtime,
                (intmax_t)index.st_size);
    add_field(text, "libraries", getenv("LD_LIBRARY_PATH"));
}

const char *cache_context(Arena *arena, const Analysis *analysis) {
    const CheckOptions *check = &analysis->check;
    Text text = {.arena = arena};
    add_build(&text);
    add_field(&text, "function", check->function);
    VEC_EACH (setting, check->settings)
        add_field(&text, arena_format(arena, "set %" PRId64, setting->value), setting->name);
    VEC_EACH (assumption, check->assumptions) {
        add_field(&text, "assume", assumption->text);
        add_field(&text, "in", assumption->function);
    }
    VEC_EACH (param, analysis->params)
        add_field(&text, "param", *param);
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        text_add(&text, check->ignored[rule] ? "-" : "+");
    text_format(&text, " %d %d", (int)check->barriers, check->advise_loops);
    return content_hash(arena, text.data, text.length);
}

const char *cache_key(Arena *arena, const char *context, const char *path, const char *hash) {
    const char *parts = arena_format(arena, "%s%s%s", context, hash, path);
    return content_hash(arena, parts, strlen(parts));
}

// SQLite does not notice damage inside a value, so an entry ends with a checksum.
DbBlob cache_entry(Arena *arena, const FileReport *report) {
    Text bytes = {.arena = arena};
    report_encode(&bytes, report);
    uint64_t checksum = XXH3_64bits(text_string(&bytes), bytes.length);
    text_add_bytes(&bytes, (const char *)&checksum, sizeof checksum);
    return (DbBlob){bytes.data, bytes.length};
}

bool cache_fetch(Arena *arena, Db *db, const char *key, FileReport *report) {
    DbBlob entry = db_cached(db, key);
    if (!entry.bytes)
        return false;
    arena_defer(arena, free, (void *)entry.bytes);
    if (entry.size < sizeof(uint64_t))
        return false;
    size_t size = entry.size - sizeof(uint64_t);
    uint64_t checksum = XXH3_64bits(entry.bytes, size);
    return memcmp((const char *)entry.bytes + size, &checksum, sizeof checksum) == 0 &&
           report_decode(arena, entry.bytes, size, report);
}
