// Reports kept in the database, under a key made of all that could change them.
#pragma once

#include "analyzer/cli/batch.h"

// XXH3's 128 bits, in hexadecimal.
const char *content_hash(Arena *arena, const void *bytes, size_t size);

// Stands for the options and for this build, with the libraries that it uses.
const char *cache_context(Arena *arena, const Analysis *analysis);

// The path is in the key because it picks the reader and names the file in a script's spans.
const char *cache_key(Arena *arena, const char *context, const char *path, const char *hash);

// What to store for a report.
DbBlob cache_entry(Arena *arena, const FileReport *report);

// False if the entry is absent or damaged.
bool cache_fetch(Arena *arena, Db *db, const char *key, FileReport *report);
