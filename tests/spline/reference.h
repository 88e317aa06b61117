// The spline basis in plain C, from its definition. It shares no code with tirlint.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DIMS = 3 };

typedef struct {
    bool is_half;
    int degree;
    int32_t kernel_size[DIMS];
    uint8_t is_open_spline[DIMS];
} Splines;

typedef struct {
    double basis;
    int32_t weight_index;
} Item;

int spline_count(const Splines *splines);

// The nearest value of the splines' float type.
double rounded(const Splines *splines, double value);

Item reference_item(const Splines *splines, const double pseudo[DIMS], int s);
