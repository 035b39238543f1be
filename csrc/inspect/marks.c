/* Stains and scribbles: places darker than a clean note ever is, once soil is allowed for. */
#include "inspect/parts.h"

#define MARK_RATIO 0.9f    /* of the darkest clean level */
#define LEAST_MARK_MM 4.0f /* both ways: a thinner line is a crease, or dust on the sensor */
#define LEAST_INK_MM 1.3f  /* area over length: sparser specks are no mark */

enum {
    CELLS = NS_CELLS_ACROSS * NS_CELLS_DOWN,
    CELL_PIXELS = NS_CELL * NS_CELL,
    LEAST_PIXELS = 2, /* that make a cell part of a mark */
    SOLID_PIXELS = 13
};

typedef struct {
    uint8_t dark[CELLS], gone[CELLS]; /* pixels in each cell */
} census;

/* The first cell from `start` on that isn't 0, or `count`. Nearly all are 0. */
static int next_set(const uint8_t *cells, int start, int count) {
    for (uint64_t eight; start + 8 <= count; start += 8) {
        memcpy(&eight, cells + start, 8);
        if (eight)
            return start + __builtin_ctzll(eight) / 8;
    }
    while (start < count && !cells[start])
        start++;
    return start;
}

static int block_sum(const ns_work *work, int row, int column) {
    int sum = 0;
    for (int y = row - 1; y <= row + 1; y++)
        sum += work->cells[y][column - 1] + work->cells[y][column] + work->cells[y][column + 1];
    return sum;
}

/* Where print varies, any pixel may be inked, but not many more of them than usual. */
static void weigh_varying_print(const ns_face *face, const ns_work *work, float gain,
                                census *cells) {
    const uint8_t *floors = (const uint8_t *)face->darkest_cell;
    for (int cell = NS_CELLS_ACROSS;
         (cell = next_set(floors, cell, CELLS)) < CELLS - NS_CELLS_ACROSS; cell++) {
        int column = clamp(cell % NS_CELLS_ACROSS, 1, NS_CELLS_ACROSS - 2);
        float expected = 9 * gain * floors[cell],
              sum = (float)block_sum(work, cell / NS_CELLS_ACROSS, column);
        if (sum < expected)
            cells->dark[cell] =
                (uint8_t)larger(smaller(1 + (1 - sum / expected) * 4 * CELL_PIXELS, CELL_PIXELS),
                                cells->dark[cell]);
    }
}

static void count_cells(const ns_face *face, const ns_work *work, float soil, census *cells) {
    /* Heavy soil is patchy, so it needs more allowance than its mean. */
    float gain = powf(10, -soil - 0.5f * larger(soil, 0));
    uint8_t cut = (uint8_t)smaller(128 * MARK_RATIO * gain, 128);
    for (int row = 0; row < NS_CELLS_DOWN; row++) {
        const uint8_t *grey = (const uint8_t *)work->aligned_grey + row * NS_CELL * NS_WIDTH;
        uint8_t *dark = cells->dark + row * NS_CELLS_ACROSS;
        work->kernels->census(grey, (const uint8_t *)face->darkest + row * NS_CELL * NS_WIDTH, cut,
                              work->paper_above, dark, cells->gone + row * NS_CELLS_ACROSS);
    }
    weigh_varying_print(face, work, gain, cells);
}

static void mark_around(ns_work *work, int cell) {
    int left = clamp(cell % NS_CELLS_ACROSS - 1, 0, NS_CELLS_ACROSS - 3),
        top = clamp(cell / NS_CELLS_ACROSS - 1, 0, NS_CELLS_DOWN - 3);
    for (int y = top; y < top + 3; y++)
        memset(&work->marked[y][left], 1, 3);
}

/* Collects the cells of one mark. It bridges a cell's gap, as a pen vanishes over dark print. */
static int collect(census *cells, int start, int32_t *members, uint8_t *counts) {
    int count = 1;
    counts[0] = cells->dark[members[0] = start];
    cells->dark[start] = 0;
    for (int i = 0; i < count; i++) {
        int column = members[i] % NS_CELLS_ACROSS, row = members[i] / NS_CELLS_ACROSS;
        for (int y = clamp(row - 2, 0, row); y <= clamp(row + 2, 0, NS_CELLS_DOWN - 1); y++) {
            for (int x = clamp(column - 2, 0, column);
                 x <= clamp(column + 2, 0, NS_CELLS_ACROSS - 1); x++) {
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

/* The first and last cells along an axis, less the stray specks that a mark picks up. */
static void extent_of(const int *pixels_at, int pixels, int *first, int *last) {
    *first = 0, *last = NS_CELLS_ACROSS - 1;
    for (int passed = pixels_at[*first]; 30 * passed <= pixels; passed += pixels_at[++*first])
        ;
    for (int passed = pixels_at[*last]; 30 * passed <= pixels; passed += pixels_at[--*last])
        ;
}

static ns_defect describe(const ns_face *face, const int32_t *members, const uint8_t *counts,
                          int count) {
    int pixels_at[2][NS_CELLS_ACROSS] = {{0}}, pixels = 0, solid = 0, on_print = 0;
    for (int i = 0; i < count; i++) {
        int column = members[i] % NS_CELLS_ACROSS, row = members[i] / NS_CELLS_ACROSS, printed = 0;
        for (int pixel = 0; pixel < CELL_PIXELS; pixel++)
            printed +=
                face->darkest[row * NS_CELL + pixel / NS_CELL][column * NS_CELL + pixel % NS_CELL] <
                face->blank_level * 7 / 8;
        pixels_at[0][column] += counts[i];
        pixels_at[1][row] += counts[i];
        pixels += counts[i];
        solid += counts[i] >= SOLID_PIXELS ? counts[i] : 0;
        on_print += printed > CELL_PIXELS / 4 ? counts[i] : 0;
    }
    float cell_mm[2] = {(face->length_mm - 2 * INSET_MM) / NS_CELLS_ACROSS,
                        (face->width_mm - 2 * INSET_MM) / NS_CELLS_DOWN};
    float middle[2], size[2], area = (float)pixels * cell_mm[0] * cell_mm[1] / CELL_PIXELS;
    for (int axis = 0, first, last; axis < 2; axis++) {
        extent_of(pixels_at[axis], pixels, &first, &last);
        middle[axis] = (float)(first + last + 1) / 2 * cell_mm[axis] + INSET_MM;
        size[axis] =
            (float)(last - first + 1) * cell_mm[axis] * 30 / 28; /* for what was passed over */
    }
    int is_stain = 3 * solid >= pixels && area >= 0.38f * size[0] * size[1];
    return (ns_defect){
        is_stain ? NS_STAIN : NS_SCRIBBLE, middle[0], middle[1], size[0], size[1], area,
        (float)on_print / (float)pixels};
}

void ns_find_marks(const ns_face *face, ns_work *work, ns_findings *out) {
    census cells;
    uint8_t counts[CELLS], *marked = (uint8_t *)work->marked;
    count_cells(face, work, out->soil, &cells);
    memset(work->marked, 0, sizeof work->marked);
    for (int row = 0; row < NS_CELLS_DOWN; row++)
        work->marked[row][0] = work->marked[row][NS_CELLS_ACROSS - 1] = 1;
    memset(work->marked[0], 1, NS_CELLS_ACROSS);
    memset(work->marked[NS_CELLS_DOWN - 1], 1, NS_CELLS_ACROSS);
    for (int cell = 0; cell < CELLS; cell++)
        cells.gone[cell] = marked[cell] ? 0 : cells.gone[cell];
    for (int cell = 0; (cell = next_set(cells.gone, cell, CELLS)) < CELLS; cell++)
        mark_around(work, cell);
    for (int cell = 0; cell < CELLS; cell++) /* The rim of a gap, or of the note, is no mark. */
        cells.dark[cell] = marked[cell] ? 0 : cells.dark[cell];
    for (int cell = 0; (cell = next_set(cells.dark, cell, CELLS)) < CELLS; cell++) {
        if (cells.dark[cell] < LEAST_PIXELS)
            continue;
        int count = collect(&cells, cell, work->scratch.queue, counts);
        ns_defect mark = describe(face, work->scratch.queue, counts, count);
        if (smaller(mark.length_mm, mark.width_mm) < LEAST_MARK_MM ||
            mark.area_mm2 < LEAST_INK_MM * larger(mark.length_mm, mark.width_mm))
            continue;
        ns_add_defect(out, mark);
        for (int i = 0; i < count; i++)
            mark_around(work, work->scratch.queue[i]);
    }
}
