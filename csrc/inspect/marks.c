/* Stains and scribbles: places darker than a clean note ever is, once soil is allowed for. */
#include "inspect/parts.h"

#define MARK_RATIO 0.86f  /* of the darkest clean level */
#define LEAST_MARK_MM 5.0f

enum {
    CELLS = NS_CELLS_ACROSS * NS_CELLS_DOWN,
    CELL_PIXELS = NS_CELL * NS_CELL,
    LEAST_PIXELS = 2, /* that make a cell part of a mark */
    SOLID_PIXELS = 13
};

typedef struct {
    uint8_t dark[CELLS], gone[CELLS]; /* pixels in each cell */
} census;

static void count_cells(const ns_face *face, const ns_work *work, float soil, census *cells) {
    /* Heavy soil is patchy, so it needs more allowance than its mean. */
    uint8_t cut = (uint8_t)smaller(128 * MARK_RATIO * powf(10, -soil - 0.4f * larger(soil, 0)), 255);
    uint8_t paper_above = work->paper_above;
    for (int row = 0; row < NS_CELLS_DOWN; row++) {
        uint8_t dark[NS_WIDTH] = {0}, gone[NS_WIDTH] = {0};
        for (int y = row * NS_CELL; y < (row + 1) * NS_CELL; y++) {
            for (int x = 0; x < NS_WIDTH; x++) {
                uint8_t grey = work->aligned_grey[y][x];
                dark[x] = (uint8_t)(dark[x] + ((uint16_t)(grey << 7) < (uint16_t)(face->darkest[y][x] * cut)));
                gone[x] = (uint8_t)(gone[x] + (grey <= paper_above));
            }
        }
        for (int column = 0; column < NS_CELLS_ACROSS; column++) {
            uint32_t darks, gones; /* Multiplying adds four bytes into the top one. */
            memcpy(&darks, dark + column * NS_CELL, NS_CELL);
            memcpy(&gones, gone + column * NS_CELL, NS_CELL);
            cells->dark[row * NS_CELLS_ACROSS + column] = (uint8_t)(darks * 0x01010101u >> 24);
            cells->gone[row * NS_CELLS_ACROSS + column] = (uint8_t)(gones * 0x01010101u >> 24);
        }
    }
}

static void mark_around(ns_work *work, int cell) {
    for (int y = cell / NS_CELLS_ACROSS - 1; y <= cell / NS_CELLS_ACROSS + 1; y++)
        for (int x = cell % NS_CELLS_ACROSS - 1; x <= cell % NS_CELLS_ACROSS + 1; x++)
            work->marked[clamp(y, 0, NS_CELLS_DOWN - 1)][clamp(x, 0, NS_CELLS_ACROSS - 1)] = 1;
}

/* Collects the cells of one mark. It bridges a cell's gap, as a pen vanishes over dark print. */
static int collect(census *cells, int start, int32_t *members, uint8_t *counts) {
    int count = 1;
    counts[0] = cells->dark[members[0] = start];
    cells->dark[start] = 0;
    for (int i = 0; i < count; i++) {
        int column = members[i] % NS_CELLS_ACROSS, row = members[i] / NS_CELLS_ACROSS;
        for (int y = clamp(row - 2, 0, row); y <= clamp(row + 2, 0, NS_CELLS_DOWN - 1); y++) {
            for (int x = clamp(column - 2, 0, column); x <= clamp(column + 2, 0, NS_CELLS_ACROSS - 1); x++) {
                int cell = y * NS_CELLS_ACROSS + x;
                if (cells->dark[cell] >= LEAST_PIXELS) {
                    counts[count] = cells->dark[members[count] = cell];
                    cells->dark[cell] = 0;
                    count++;
                }
            }
        }
    }
    return count;
}

static ns_defect describe(const ns_face *face, const int32_t *members, const uint8_t *counts, int count) {
    int low[2] = {NS_WIDTH, NS_HEIGHT}, high[2] = {0, 0}, pixels = 0, solid = 0, on_print = 0;
    for (int i = 0; i < count; i++) {
        int at[2] = {members[i] % NS_CELLS_ACROSS * NS_CELL, members[i] / NS_CELLS_ACROSS * NS_CELL}, printed = 0;
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = at[axis] < low[axis] ? at[axis] : low[axis];
            high[axis] = at[axis] > high[axis] ? at[axis] : high[axis];
        }
        for (int pixel = 0; pixel < CELL_PIXELS; pixel++)
            printed += face->darkest[at[1] + pixel / NS_CELL][at[0] + pixel % NS_CELL] < face->blank_level * 7 / 8;
        pixels += counts[i];
        solid += counts[i] >= SOLID_PIXELS ? counts[i] : 0;
        on_print += printed > CELL_PIXELS / 4 ? counts[i] : 0;
    }
    float x_mm = (face->length_mm - 2 * INSET_MM) / NS_WIDTH, y_mm = (face->width_mm - 2 * INSET_MM) / NS_HEIGHT;
    /* On average a mark fills half of its first and last cells. */
    return (ns_defect){5 * solid >= pixels ? NS_STAIN : NS_SCRIBBLE,
                       (float)(low[0] + high[0] + NS_CELL) / 2 * x_mm + INSET_MM, (float)(low[1] + high[1] + NS_CELL) / 2 * y_mm + INSET_MM,
                       (float)(high[0] - low[0] + 1) * x_mm, (float)(high[1] - low[1] + 1) * y_mm,
                       (float)pixels * x_mm * y_mm, (float)on_print / (float)pixels};
}

void ns_find_marks(const ns_face *face, ns_work *work, ns_findings *out) {
    census cells;
    uint8_t counts[CELLS], *marked = (uint8_t *)work->marked;
    count_cells(face, work, out->soil, &cells);
    memset(work->marked, 0, sizeof work->marked);
    for (int cell = 0; cell < CELLS; cell++)
        if (cells.gone[cell])
            mark_around(work, cell);
    for (int cell = 0; cell < CELLS; cell++) /* The rim of a gap, or of the note, is no mark. */
        cells.dark[cell] = marked[cell] ? 0 : cells.dark[cell];
    for (int cell = 0; cell < CELLS; cell++) {
        if (cells.dark[cell] < LEAST_PIXELS)
            continue;
        int count = collect(&cells, cell, work->scratch.queue, counts);
        ns_defect mark = describe(face, work->scratch.queue, counts, count);
        for (int i = 0; i < count; i++)
            mark_around(work, work->scratch.queue[i]);
        if (larger(mark.length_mm, mark.width_mm) >= LEAST_MARK_MM && mark.area_mm2 >= LEAST_MARK_MM)
            ns_add_defect(out, mark);
    }
}
