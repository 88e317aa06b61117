// Fills the parameters that the caller did not give.
#pragma once

#include "analyzer/exec/arguments/arguments.h"
#include "analyzer/exec/arguments/outline.h"

// Fills each parameter marked `seeded`. An integer scalar keeps its value if the function accepts
// it. The numbers depend on the seed and the parameter's position, not on its name or shape.
void seed_parameters(const Outline *outline, Arguments *arguments, const ArgumentsRequest *request);
