/* The per-pixel loops. Every set gives the same results as the portable one, bit for bit. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
    NS_TILE = 16,
    NS_TILE_PIXELS = 256,
    NS_INK_MAX = 63,     /* With weights up to NS_WEIGHT_MAX, 16 products fit in 16 bits. */
    NS_WEIGHT_MAX = 31,
    NS_INK_WIDTH_MAX = 256,
    NS_SHIFTS_MAX = 17,  /* per axis, in one call to `correlate` */
    NS_UNIT_GAIN = 4096
};

typedef struct {
    const uint8_t *pixels;
    int32_t width, height, stride;
} ns_image;

/* Output pixel (u, v) samples the source at (x + u x_u + v x_v, y + u y_u + v y_v), in 16.16. */
typedef struct {
    int32_t x, x_u, x_v, y, y_u, y_v;
} ns_affine;

typedef struct {
    int64_t sum[4], squares[4]; /* of twice each coefficient, in PyWavelets' order: A, H, V, D */
} ns_haar_sums;

typedef struct {
    const char *name;
    uint32_t (*crc32c)(const uint8_t *data, size_t size);
    /* out = (raw - dark) x gain x drift, both factors in units of NS_UNIT_GAIN. */
    void (*shade)(const uint8_t *raw, const uint8_t *dark, const uint16_t *gain, uint16_t drift,
                  uint8_t *out, int count);
    /* Means of 4 x 2 pixels. */
    void (*shrink)(const ns_image *source, uint8_t *out);
    /* Means of 2 x 2 pixels. */
    void (*halve)(const ns_image *source, uint8_t *out);
    /* Bilinear sampling. `width` is a multiple of 16, and `fill` lies around the source. */
    void (*warp)(const ns_image *source, const ns_affine *map, uint8_t fill, uint8_t *out,
                 int width, int height, int stride);
    /* How much darker each pixel is than the paper near it, from 0 to NS_INK_MAX. `scratch` holds three images. */
    void (*ink)(const ns_image *source, uint8_t *scratch, uint8_t *out, int stride);
    /* Dot products of a tile of weights with `ink` at columns x rows shifts, row by row. */
    void (*correlate)(const uint8_t *ink, int stride, const int8_t *weights, int columns, int rows,
                      int32_t *out);
    int32_t (*dot)(const uint8_t *ink, const int8_t *weights, int count);
    /* A tile's sum and sum of squares. */
    void (*moments)(const uint8_t *tile, int32_t *sum, int32_t *squares);
    void (*reverse)(uint8_t *pixels, int count);
    /* One level of the Haar transform of a square whose side is at most 256. */
    void (*haar)(const uint8_t *square, int side, ns_haar_sums *out);
} ns_kernels;

/* The sets that this processor can run, portable first and fastest last. NULL past the end. */
const ns_kernels *ns_kernel_set(int index);
