// The files of fixtures/explain, which the build embeds.
#pragma once

typedef struct {
    const char *name;
    const unsigned char *text;
} PageFile;

// Ends with an entry without a name.
extern const PageFile page_files[];
