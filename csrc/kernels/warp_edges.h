/* What the vector warps share: their blocks, and which part of a row they can sample without
 * checks. */
#pragma once
#include "kernels/loops.h"

/* A block's eight sample positions along one axis, in 1/256 pixel past the lowest of them. */
typedef struct {
    uint16_t offsets[WARP_BLOCK];
    int lowest, span, step; /* `span` pixels hold them all, and the next block is `step` on */
} block_axis;

KERNEL inline block_axis measure_axis(int step) {
    int far = (WARP_BLOCK - 1) * step >> 8;
    block_axis axis = {.lowest = far < 0 ? far : 0,
                       .span = ((far < 0 ? -far : far) + 255) / 256 + 2,
                       .step = WARP_BLOCK * step};
    for (int i = 0; i < WARP_BLOCK; i++)
        axis.offsets[i] = (uint16_t)((i * step >> 8) - axis.lowest);
    return axis;
}

typedef struct {
    int start, end;
} warp_run;

/* Whether the 16 bytes of each row that the block at (u, v) loads lie inside the source. */
KERNEL inline int block_inside(const ns_image *source, const ns_affine *map,
                               const block_axis *across, const block_axis *down, int u, int v) {
    int x = (map->x + u * map->x_u + v * map->x_v + across->lowest * 256) >> 16;
    int y = (map->y + u * map->y_u + v * map->y_v + down->lowest * 256) >> 16;
    return across->span <= 16 && down->span <= 16 && x >= 0 && x <= source->width - 16 && y >= 0 &&
           y <= source->height - down->span;
}

/* The source is convex, so the corners speak for all that lies between them. */
KERNEL inline int all_inside(const ns_image *source, const ns_affine *map, const block_axis *across,
                             const block_axis *down, int width, int height) {
    int inside = 1;
    for (int corner = 0; corner < 4; corner++)
        inside &= block_inside(source, map, across, down, corner % 2 * (width - WARP_BLOCK),
                               corner / 2 * (height - 1));
    return inside;
}

KERNEL inline void warp_rim(const ns_image *source, const ns_affine *map, int x, int y,
                            uint8_t fill, uint8_t *out, int start, int end) {
    for (int u = start; u < end; u += WARP_BLOCK) {
        int first[2] = {x + u * map->x_u, y + u * map->y_u},
            size[2] = {source->width, source->height}, outside = 0;
        int last[2] = {first[0] + WARP_BLOCK * map->x_u, first[1] + WARP_BLOCK * map->y_u};
        for (int i = 0; i < 2; i++)
            outside |= (first[i] >> 16 < -2 && last[i] >> 16 < -2) ||
                       (first[i] >> 16 > size[i] && last[i] >> 16 > size[i]);
        if (outside)
            memset(out + u, fill, WARP_BLOCK);
        else
            warp_block(source, map, first[0], first[1], fill, out + u);
    }
}

/* Samples both ends of row v as the portable kernel does, and returns the run between them. */
KERNEL warp_run fill_rims(const ns_image *source, const ns_affine *map, const block_axis *across,
                          const block_axis *down, int v, uint8_t fill, uint8_t *out, int width) {
    warp_run run = {0, width};
    while (run.start < run.end && !block_inside(source, map, across, down, run.start, v))
        run.start += 2 * WARP_BLOCK;
    while (run.start < run.end && !block_inside(source, map, across, down, run.end - WARP_BLOCK, v))
        run.end -= 2 * WARP_BLOCK;
    warp_rim(source, map, map->x + v * map->x_v, map->y + v * map->y_v, fill, out, 0, run.start);
    warp_rim(source, map, map->x + v * map->x_v, map->y + v * map->y_v, fill, out, run.end, width);
    return run;
}
