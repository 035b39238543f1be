/* What the stages of inspection share. */
#pragma once
#include "inspect/inspect.h"
#include <math.h>
#include <string.h>

enum { TILES_ACROSS = NS_WIDTH / NS_TILE };

#define INSET_MM (NS_INSET_UM / 1000.0f)

static inline float smaller(float a, float b) {
    return a < b ? a : b;
}

static inline float larger(float a, float b) {
    return a > b ? a : b;
}

static inline int clamp(int value, int low, int high) {
    return value < low ? low : value > high ? high : value;
}

static inline int nearest(float value) {
    return (int)(value + (value < 0 ? -0.5f : 0.5f));
}

/* To 16.16, within a bound that keeps a warp's positions from overflowing. */
static inline int32_t fixed(float pixels, float most) {
    return nearest(larger(smaller(pixels, most), -most) * 65536);
}

static inline const ns_face *face_of(const ns_model *model, int class_index) {
    return &model->faces[class_index / 2];
}

/* 0 to 3 for A to D. */
static inline int direction_of(const ns_model *model, int class_index) {
    return 2 * face_of(model, class_index)->back + class_index % 2;
}

/* Whether two classes differ at most in series. */
static inline int counts_alike(const ns_model *model, int a, int b) {
    return face_of(model, a)->worth == face_of(model, b)->worth &&
           direction_of(model, a) == direction_of(model, b);
}

static inline int has_its_print(const ns_face *face, const ns_match *match) {
    return match->missing[0] <= face->most_missing[0] && match->missing[1] <= face->most_missing[1];
}

/* Halves `image` into `out`, and returns the result. */
static inline ns_image halved(const ns_work *work, ns_image image, uint8_t *out, int stride) {
    work->kernels->halve(&image, out, stride);
    return (ns_image){out, image.width / 2, image.height / 2, stride};
}

/* order.c: reorders `values` so that the one of this rank is in place, after none larger. */
float ns_select(float *values, int count, int rank);

/* rectify.c: samples a part of an outline, given in millimetres from its centre. */
typedef struct {
    float left, top, right, bottom;
} ns_box;
void ns_cut(const ns_work *work, const ns_image *source, const ns_outline *outline, ns_box box,
            uint8_t *out, int width, int height, int stride);

/* gaps.c: keeps the largest defects when there are too many. */
void ns_add_defect(ns_findings *findings, ns_defect defect);

/* register.c: fills the aligned planes. */
void ns_register(ns_work *work, const ns_face *face, int closely);
