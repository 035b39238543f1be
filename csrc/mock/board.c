#include "mock/board.h"
#include <string.h>

static void expose(const uint8_t *restrict scene, const uint16_t *restrict gain,
                   const uint8_t *restrict offset, const int8_t *restrict noise, uint16_t light,
                   uint8_t *restrict out, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint16_t reflected = (uint16_t)((uint32_t)(uint16_t)(scene[i] << 8) * light >> 16);
        uint16_t eighths = (uint16_t)((uint32_t)reflected * (uint16_t)(gain[i] << 6) >> 16);
        int16_t level = (int16_t)(((eighths + 4) >> 3) + offset[i] + noise[i]);
        out[i] = (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
    }
}

static void read_row(void *context, int sensor, uint32_t position, int white, uint8_t *pixels) {
    ns_mock *mock = context;
    uint32_t width = mock->row_pixels, seen = width - mock->strip_pixels, seed = mock->idle_rows++;
    uint8_t scene[NS_ROW_PIXELS_MAX];
    memset(scene, white ? NS_MOCK_WHITE : NS_MOCK_BACKING, seen);
    memset(scene + seen, NS_MOCK_WHITE, mock->strip_pixels);
    for (const ns_mock_sheet *sheet = mock->sheets; sheet < mock->sheets + NS_MOCK_SHEETS; sheet++) {
        uint32_t row = position - sheet->start;
        if (row < sheet->rows && !white) {
            memcpy(scene, sheet->faces[sensor] + row * width, seen);
            seed = sheet->noise_seed + row; /* So a note looks the same whenever it is fed. */
        }
    }
    const ns_light *setting = &mock->lights[sensor];
    float light = mock->led * setting->exposure / NS_MOCK_EXPOSURE * setting->gain / 256 * 8192;
    const int8_t *noise = mock->noise + (seed * 2654435761u >> 8) % NS_MOCK_NOISE;
    uint32_t first = (uint32_t)sensor * width;
    expose(scene, mock->gain + first, mock->offset + first, noise, (uint16_t)(light < 65535 ? light : 65535), pixels, width);
    for (uint32_t i = 0; setting->offset && i < width; i++)
        pixels[i] = (uint8_t)(pixels[i] + setting->offset < 255 ? pixels[i] + setting->offset : 255);
}

static void set_light(void *context, const ns_light *light) {
    ((ns_mock *)context)->lights[light->sensor] = *light;
}

static void set_gate(void *context, int gate, int open, uint32_t position) {
    ns_mock *mock = context;
    if (mock->gate_open[gate] != open)
        mock->gate_moved_at[gate] = position;
    mock->gate_open[gate] = (uint8_t)open;
}

static void set_belt(void *context, uint32_t pulses_per_s) {
    ((ns_mock *)context)->belt_pulses_per_s = pulses_per_s;
}

static void pick(void *context, uint32_t position) {
    ns_mock *mock = context;
    mock->picks++;
    mock->picked_at = position;
}

void ns_mock_attach(ns_mock *mock, ns_board *board) {
    board->context = mock;
    board->read_row = read_row;
    board->set_light = set_light;
    board->set_gate = set_gate;
    board->set_belt = set_belt;
    board->pick = pick;
}
