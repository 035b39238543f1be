/* A QEMU plugin that prints how many instructions ran. Debian ships no header for plugins. */
#include <stdint.h>
#include <stdio.h>

struct block;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*translated)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct block *block, int add, void *counter,
                                              uint64_t amount);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*ended)(uint64_t, void *), void *context);
size_t qemu_plugin_tb_n_insns(const struct block *block);

int qemu_plugin_version = 1;
static uint64_t instructions;

static void translated(uint64_t id, struct block *block) {
    qemu_plugin_register_vcpu_tb_exec_inline(block, 0, &instructions,
                                             qemu_plugin_tb_n_insns(block));
}

static void ended(uint64_t id, void *context) {
    fprintf(stderr, "%llu\n", (unsigned long long)instructions);
}

int qemu_plugin_install(uint64_t id, const void *information, int count, char **arguments) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, ended, NULL);
    return 0;
}
