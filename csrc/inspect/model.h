/* A trained model, as plain arrays. Model files store these same structs, field by field.
 *
 * A face is one side of one design, upright. A class is a face as fed: 2 x face, plus 1 if turned.
 */
#pragma once
#include "kernels/kernels.h"

enum {
    NS_HEIGHT = 96, /* Every note is rectified to NS_WIDTH by this, whatever its own size. */
    NS_HALF_WIDTH = 128,
    NS_HALF_HEIGHT = 48,
    NS_TILES = 96,
    NS_HALF_TILES = 24,
    NS_GLANCE = 384,      /* 32 x 12 */
    NS_THUMB = 192,       /* 32 x 6 */
    NS_CELLS_ACROSS = 64, /* Marks are found on a grid of cells. */
    NS_CELLS_DOWN = 24,
    NS_RIVALS = 8,
    NS_KEY_TILES = 6,
    NS_REGION_SIDE = 256,
    NS_FEATURES = 9, /* mean and deviation of four wavelet bands, then roughness */
    NS_TAPS_MAX = 20,
    NS_LEVELS_MAX = 4
};

enum ns_svm_kernel { NS_NO_SVM, NS_LINEAR, NS_RBF, NS_POLYNOMIAL, NS_SIGMOID };

/* The stages of the cascade. Stage NS_DESIGN_STAGE + d serves direction d, A to D. */
enum { NS_SIDE_STAGE, NS_FRONT_STAGE, NS_BACK_STAGE, NS_DESIGN_STAGE, NS_STAGES = 7 };

/* A PCA, and the linear SVM that follows it in the first three stages. */
typedef struct {
    float mean[NS_THUMB], plane[NS_THUMB], bias;
    int32_t first_axis, dimensions;
} ns_stage;

typedef struct {
    float position[NS_THUMB]; /* in its direction's PCA */
    int32_t class_index;
} ns_centre;

typedef struct {
    int8_t weights[NS_TILE_PIXELS]; /* They sum to zero. */
    float scale;                    /* 1 / their length */
} ns_pattern;

/* A class that looks much like this face, and the tiles that tell them apart. */
typedef struct {
    int32_t class_index; /* or -1 */
    int32_t tiles[NS_KEY_TILES];
    float gaps[NS_KEY_TILES]; /* 1 - the correlation of the two patterns */
    ns_pattern patterns[NS_KEY_TILES];
} ns_rival;

/* How a tile looks on real notes. */
typedef struct {
    float usual, poor;         /* their correlation with its pattern: the median and a low one */
    float power;               /* the variance of its ink */
    uint16_t printed[NS_TILE]; /* a bit for each pixel that is heavily inked on them all */
    int32_t telling;           /* 1 if it tells this value from another */
} ns_tile_norm;

typedef struct {
    int32_t worth; /* The same for designs of one currency and value. */
    int32_t back;
    float length_mm, width_mm;
    int8_t glance[NS_GLANCE];
    float glance_scale;
    ns_pattern half_tiles[NS_HALF_TILES], tiles[NS_TILES];
    ns_tile_norm norms[NS_TILES];
    ns_rival rivals[NS_RIVALS];
    float least_likeness, least_lead;
    float most_missing[2]; /* in plain tiles, and in telling ones */

    int32_t graded;
    /* A clean note's levels in the cells where soil is measured, and 0 elsewhere. */
    uint8_t clean[NS_CELLS_DOWN][NS_CELLS_ACROSS];
    float soil_offset;
    /* Clean notes are hardly ever darker than this. It is 0 in a clear window. */
    uint8_t darkest[NS_HEIGHT][NS_WIDTH];
    /* The same for the 3 x 3 cells around each one where print varies, like a serial number, and 0
     * elsewhere. */
    uint8_t darkest_cell[NS_CELLS_DOWN][NS_CELLS_ACROSS];
    int32_t blank_level; /* `darkest` reaches this only on blank paper. */
} ns_face;

/* One class's low-texture region, and the SVM on its features. Above 0 is unfit. */
typedef struct {
    float region[4]; /* left, top, right, bottom, as fractions of the upright face */
    float scale[NS_FEATURES], offset[NS_FEATURES];
    int32_t kernel, degree, first_vector, vectors;
    float gamma, constant, bias;
} ns_wear_svm;

typedef struct {
    float features[NS_FEATURES], weight;
} ns_support;

typedef struct {
    int32_t paper; /* as published: raw thumbnails and features, and no verification */
    int32_t face_count, centre_count, axis_count, support_count, tap_count, levels;
    const ns_stage *stages; /* NS_STAGES */
    const float *axes;      /* axis_count x NS_THUMB */
    const ns_centre *centres;
    const ns_face *faces;
    const ns_wear_svm *wear; /* per class */
    const ns_support *supports;
    const float *taps; /* the wavelet's low-pass decomposition filter */
} ns_model;

/* Whether every index and size in the model is in range. Nothing else checks again. */
int ns_model_valid(const ns_model *model);
