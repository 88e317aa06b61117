// What the server says about a document, in the protocol's JSON.
#pragma once

#include "analyzer/server/review.h"

// The member "diagnostics".
void answer_diagnostics(Json *json, const char *uri, const Review *review);

// The member "result": the actions that silence a finding on these lines, which count from 1.
void answer_actions(Json *json, const char *uri, const Review *review, uint32_t first_line,
                    uint32_t last_line);

// The member "result": what is proved of the indices of the access there, or null.
void answer_hover(Json *json, const Review *review, EditorPosition position);
