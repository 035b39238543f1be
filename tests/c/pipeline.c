/* From wire bytes to findings: pipeline FOLDER SET [ITEMS]. The folder holds a model's arrays, a
 * calibration, and the bytes that a module sent. It prints a line per item. */
#include "support.h"
#include "wire/assembler.h"

int main(int count, char **arguments) {
    CHECK(count >= 3);
    const char *folder = arguments[1];
    const ns_kernels *kernels = ns_kernel_set(atoi(arguments[2]));
    CHECK(kernels);
    int items = count > 3 ? atoi(arguments[3]) : 1 << 30;
    ns_model model = read_model(folder);
    ns_work *work = new_work(kernels);
    size_t size;
    ns_assembler assembler = {.kernels = kernels,
                              .row_pixels = ROW_PIXELS,
                              .strip_pixels = STRIP_PIXELS,
                              .frame_rows = FRAME_ROWS,
                              .sensors = 1};
    ns_channel *channel = &assembler.channels[0];
    channel->frame = allocate(ROW_PIXELS * FRAME_ROWS);
    channel->dark = read_file(folder, "dark", &size);
    channel->gain = read_file(folder, "gain", &size);
    channel->strip_light = *(uint32_t *)read_file(folder, "strip_light", &size);
    const uint8_t *wire = read_file(folder, "wire", &size);

    ns_packet packet = {.payload = wire};
    for (size_t at = 0; packet.payload && items;) {
        at += ns_assemble(&assembler, wire + at, size - at, &packet);
        if (packet.payload && packet.type == NS_ROW) {
            memcpy(&assembler.item, packet.payload, 4);
            assembler.open = 1, channel->rows = 0;
        } else if (packet.payload && packet.type == NS_SCAN_END) {
            ns_findings found;
            CHECK(!channel->broken);
            ns_inspect(&model, work, channel->frame, (int)channel->rows, &found);
            printf("%d %d %d %.4f\n", found.outcome, found.match.class_index, found.defect_count,
                   found.soil);
            assembler.open = 0, items--;
        }
    }
    return 0;
}
