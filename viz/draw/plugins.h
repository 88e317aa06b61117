// The plugins with which Graphviz lays out and draws. The wheel has only those for SVG.
#pragma once

#include "viz/draw/render.h"

#include <gvc.h>

bool plugins_can_draw(ImageFormat format);

GVC_t *plugins_context(ImageFormat format);
