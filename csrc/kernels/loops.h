/* Kernels that compilers vectorise well. Each set includes them under its own KERNEL attributes. */
#include "kernels/kernels.h"
#include <string.h>

enum {
    PAPER_REACH = 3, /* Bare paper is looked for this many pixels away. */
    WARP_BLOCK = 8
};

static inline int clamp(int value, int low, int high) {
    return value < low ? low : value > high ? high : value;
}

static inline uint8_t brighter(uint8_t a, uint8_t b) {
    return a > b ? a : b;
}

static inline uint8_t between(uint8_t a, uint8_t b) {
    return (uint8_t)((a + b + 1) >> 1);
}

KERNEL void shade_loop(const uint8_t *restrict raw, const uint8_t *restrict dark,
                       const uint16_t *restrict gain, uint16_t drift, uint8_t *restrict out,
                       int count) {
    for (int i = 0; i < count; i++) {
        uint16_t light = (uint16_t)((brighter(raw[i], dark[i]) - dark[i]) << 8);
        uint16_t even = (uint16_t)((uint32_t)light * gain[i] >> 16); /* in 1/16 levels */
        even = (uint16_t)((even < 8191 ? even : 8191) << 3);
        uint16_t level = (uint16_t)((((uint32_t)even * drift >> 16) + 4) >> 3);
        out[i] = (uint8_t)(level < 255 ? level : 255);
    }
}

KERNEL void shrink_row(const uint8_t *restrict upper, const uint8_t *restrict lower,
                       uint8_t *restrict out, int count) {
    for (int x = 0; x < count; x++) {
        uint16_t sum = 4;
        for (int i = 0; i < 4; i++)
            sum = (uint16_t)(sum + upper[4 * x + i] + lower[4 * x + i]);
        out[x] = (uint8_t)(sum >> 3);
    }
}

KERNEL void halve(const ns_image *source, uint8_t *restrict out) {
    int width = source->width / 2;
    for (int y = 0; y < source->height / 2; y++, out += width) {
        const uint8_t *upper = source->pixels + 2 * y * source->stride;
        const uint8_t *lower = upper + source->stride;
        for (int x = 0; x < width; x++)
            out[x] = (uint8_t)((upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2);
    }
}

static inline int pixel_or(const ns_image *image, int x, int y, uint8_t fill) {
    int inside = x >= 0 && x < image->width && y >= 0 && y < image->height;
    return inside ? image->pixels[y * image->stride + x] : fill;
}

/* Eight samples from (x, y) on. The rounding is that of 16-bit vector lanes. */
KERNEL void warp_block(const ns_image *source, const ns_affine *map, int x, int y, uint8_t fill,
                       uint8_t *out) {
    for (int i = 0; i < WARP_BLOCK; i++) {
        int at_x = (x >> 8) + (i * map->x_u >> 8), at_y = (y >> 8) + (i * map->y_u >> 8);
        int column = at_x >> 8, row = at_y >> 8, right = at_x >> 2 & 63, down = at_y & 255;
        int upper, lower;
        if (column >= 0 && column < source->width - 1 && row >= 0 && row < source->height - 1) {
            const uint8_t *p = source->pixels + row * source->stride + column;
            upper = p[0] * (64 - right) + p[1] * right;
            lower = p[source->stride] * (64 - right) + p[source->stride + 1] * right;
        } else {
            upper = pixel_or(source, column, row, fill) * (64 - right) +
                    pixel_or(source, column + 1, row, fill) * right;
            lower = pixel_or(source, column, row + 1, fill) * (64 - right) +
                    pixel_or(source, column + 1, row + 1, fill) * right;
        }
        out[i] = (uint8_t)((((upper * (256 - down) + 256) >> 9) + ((lower * down + 256) >> 9) + 16) >> 5);
    }
}

static inline void extend_ends(uint8_t *line, int width) {
    memset(line - PAPER_REACH, line[0], PAPER_REACH);
    memset(line + width, line[width - 1], PAPER_REACH);
}

KERNEL void smooth(const ns_image *source, uint8_t *restrict out) {
    int width = source->width, last = source->height - 1;
    uint8_t padded[NS_INK_WIDTH_MAX + 2 * PAPER_REACH] = {0}, *line = padded + PAPER_REACH;
    for (int y = 0; y <= last; y++, out += width) {
        const uint8_t *row = source->pixels + y * source->stride;
        const uint8_t *above = y ? row - source->stride : row;
        const uint8_t *below = y < last ? row + source->stride : row;
        for (int x = 0; x < width; x++)
            line[x] = between(between(above[x], below[x]), row[x]);
        extend_ends(line, width);
        for (int x = 0; x < width; x++)
            out[x] = between(between(line[x - 1], line[x + 1]), line[x]);
    }
}

/* The negative of each pixel's brightest neighbour. Done twice, this erases thin dark lines. */
KERNEL void spread_negative(const uint8_t *restrict image, int width, int height, uint8_t *restrict out) {
    uint8_t padded[NS_INK_WIDTH_MAX + 2 * PAPER_REACH] = {0}, *line = padded + PAPER_REACH;
    for (int y = 0; y < height; y++, out += width) {
        const uint8_t *near[2 * PAPER_REACH + 1];
        for (int i = 0; i <= 2 * PAPER_REACH; i++)
            near[i] = image + clamp(y + i - PAPER_REACH, 0, height - 1) * width;
        for (int x = 0; x < width; x++) {
            uint8_t level = 0;
            for (int i = 0; i <= 2 * PAPER_REACH; i++)
                level = brighter(level, near[i][x]);
            line[x] = level;
        }
        extend_ends(line, width);
        for (int x = 0; x < width; x++) {
            uint8_t level = 0;
            for (int i = -PAPER_REACH; i <= PAPER_REACH; i++)
                level = brighter(level, line[x + i]);
            out[x] = (uint8_t)~level;
        }
    }
}

/* Comparing with the paper under the lines, not with a local mean, means that shadows and soil
 * leave no trace and a scribble changes only the pixels that it covers. The ratio cancels lighting,
 * and saturates so that faint print counts beside heavy print. */
KERNEL void ink(const ns_image *source, uint8_t *restrict scratch, uint8_t *restrict out, int stride) {
    int width = source->width, height = source->height;
    uint8_t *grey = scratch, *spread = grey + width * height, *paper = spread + width * height;
    smooth(source, grey);
    spread_negative(grey, width, height, spread);
    spread_negative(spread, width, height, paper);
    for (int y = 0; y < height; y++, out += stride, grey += width, paper += width) {
        for (int x = 0; x < width; x++) {
            int depth = 8 * (paper[x] - grey[x]);
            out[x] = (uint8_t)(int)((float)depth * NS_INK_MAX / (float)(depth + paper[x] + 1));
        }
    }
}

KERNEL int32_t dot(const uint8_t *levels, const int8_t *weights, int count) {
    int32_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += (int16_t)levels[i] * (int16_t)weights[i];
    return sum;
}

KERNEL void moments(const uint8_t *tile, int32_t *sum, int32_t *squares) {
    uint16_t total = 0;
    int32_t power = 0;
    for (int i = 0; i < NS_TILE_PIXELS; i++) {
        total = (uint16_t)(total + tile[i]);
        power += (int16_t)tile[i] * (int16_t)tile[i];
    }
    *sum = total;
    *squares = power;
}

KERNEL void swap_reversed(uint8_t *restrict front, uint8_t *restrict back, int count) {
    for (int i = 0; i < count; i++) {
        uint8_t kept = front[i];
        front[i] = back[count - 1 - i];
        back[count - 1 - i] = kept;
    }
}

KERNEL void reverse(uint8_t *pixels, int count) {
    swap_reversed(pixels, pixels + count - count / 2, count / 2);
}

KERNEL void haar(const uint8_t *square, int side, ns_haar_sums *out) {
    memset(out, 0, sizeof *out);
    for (int y = 0; y + 1 < side; y += 2) {
        const uint8_t *upper = square + y * side, *lower = upper + side;
        int16_t bands[4][128] = {{0}};
        for (int x = 0; x < side / 2; x++) {
            int a = upper[2 * x], b = upper[2 * x + 1], c = lower[2 * x], d = lower[2 * x + 1];
            bands[0][x] = (int16_t)(a + b + c + d);
            bands[1][x] = (int16_t)(a + b - c - d);
            bands[2][x] = (int16_t)(a - b + c - d);
            bands[3][x] = (int16_t)(a - b - c + d);
        }
        for (int band = 0; band < 4; band++) {
            int32_t sum = 0, squares = 0;
            for (int x = 0; x < 128; x++) {
                sum += bands[band][x];
                squares += bands[band][x] * bands[band][x];
            }
            out->sum[band] += sum;
            out->squares[band] += squares;
        }
    }
}
