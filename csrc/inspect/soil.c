/* Soil: the optical density of the note's lighter parts above a clean note's. */
#include "inspect/parts.h"

/* The ratio of the note to the clean reference, over cells brighter than `cut` / 128 of it. */
static float reflectance(const uint8_t *note, const uint8_t *clean, uint8_t cut) {
    uint32_t seen = 1, wanted = 1;
    for (int y = 0; y < NS_CELLS_DOWN; y++, note += NS_CELLS_ACROSS, clean += NS_CELLS_ACROSS) {
        uint16_t row_seen = 0, row_wanted = 0;
        for (int x = 0; x < NS_CELLS_ACROSS; x++) {
            uint16_t counts =
                ((clean[x] != 0) & ((uint16_t)(note[x] << 7) > (uint16_t)(clean[x] * cut))) ? 0xFFFF
                                                                                            : 0;
            row_seen = (uint16_t)(row_seen + (note[x] & counts));
            row_wanted = (uint16_t)(row_wanted + (clean[x] & counts));
        }
        seen += row_seen;
        wanted += row_wanted;
    }
    return wanted > 1 ? (float)seen / (float)wanted : 0.1f;
}

float ns_measure_soil(const ns_face *face, ns_work *work) {
    ns_image aligned = {work->aligned_grey[0], NS_WIDTH, NS_HEIGHT, NS_WIDTH};
    uint8_t *cells = (uint8_t *)work->cells;
    halved(work, halved(work, aligned, work->scratch.pixels, NS_HALF_WIDTH), cells,
           NS_CELLS_ACROSS);
    const uint8_t *clean = (const uint8_t *)face->clean;
    float rough = reflectance(cells, clean, 16);
    /* Stains and holes are damage, so the second pass leaves them out. */
    uint8_t cut = (uint8_t)smaller(rough * 0.75f * 128, 255);
    return face->soil_offset - log10f(reflectance(cells, clean, cut));
}
