// The statements at which the computations of a cell part.
#pragma once

#include "analyzer/run/probe/probe.h"

// On the rig's inputs. A site is all NULL if that side never writes the cell.
void find_origins(Rig *rig, RigCell cell, Site *before, Site *after);
