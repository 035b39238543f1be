/* What the C tests share. */
#pragma once
#include "inspect/inspect.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Exactly the size asked for, so that a sanitizer sees any step past it. */
static inline void *allocate(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    CHECK(memory);
    return memory;
}

static inline void *read_file(const char *folder, const char *name, size_t *size) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    rewind(file);
    void *data = allocate(*size);
    CHECK(fread(data, 1, *size, file) == *size && !fclose(file));
    return data;
}

/* A model whose arrays are files in a folder. */
static inline ns_model read_model(const char *folder) {
    ns_model model = {.levels = 1};
    size_t size;
    model.stages = read_file(folder, "stages", &size);
    model.wear = read_file(folder, "wear", &size);
    model.axes = read_file(folder, "axes", &size);
    model.axis_count = (int32_t)(size / sizeof(float) / NS_THUMB);
    model.centres = read_file(folder, "centres", &size);
    model.centre_count = (int32_t)(size / sizeof(ns_centre));
    model.faces = read_file(folder, "faces", &size);
    model.face_count = (int32_t)(size / sizeof(ns_face));
    model.supports = read_file(folder, "supports", &size);
    model.support_count = (int32_t)(size / sizeof(ns_support));
    model.taps = read_file(folder, "taps", &size);
    model.tap_count = (int32_t)(size / sizeof(float));
    CHECK(ns_model_valid(&model));
    return model;
}

enum { ROW_PIXELS = 1584, FRAME_ROWS = 464, STRIP_PIXELS = 16 };

static inline ns_work *new_work(const ns_kernels *kernels) {
    ns_work *work = allocate(sizeof *work);
    work->kernels = kernels;
    work->row_pixels = ROW_PIXELS, work->frame_rows = FRAME_ROWS, work->strip_pixels = STRIP_PIXELS;
    work->pixel_mm = 0.127f, work->row_mm = 0.254f;
    work->shrunk = allocate(ROW_PIXELS / 4 * FRAME_ROWS / 2);
    work->detail = allocate(NS_DETAIL_WIDTH * NS_DETAIL_HEIGHT);
    work->wavelet = allocate(NS_WAVELET_FLOATS * sizeof(float));
    return work;
}
