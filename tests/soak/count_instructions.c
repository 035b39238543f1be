/* A QEMU plugin that prints each block of code: how often it ran, then its instructions.
 * Debian ships no header for plugins. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct translation;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*translated)(uint64_t, struct translation *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct translation *code, int add, void *counter,
                                              uint64_t amount);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*ended)(uint64_t, void *), void *context);
size_t qemu_plugin_tb_n_insns(const struct translation *code);
void *qemu_plugin_tb_get_insn(const struct translation *code, size_t index);
const uint32_t *qemu_plugin_insn_data(const void *instruction);

int qemu_plugin_version = 1;

static struct block {
    struct block *earlier;
    uint64_t runs, length;
    uint32_t instructions[];
} *newest;

static void translated(uint64_t id, struct translation *code) {
    size_t length = qemu_plugin_tb_n_insns(code);
    struct block *block = malloc(sizeof *block + length * sizeof(uint32_t));
    *block = (struct block){newest, 0, length};
    for (size_t i = 0; i < length; i++)
        block->instructions[i] = *qemu_plugin_insn_data(qemu_plugin_tb_get_insn(code, i));
    qemu_plugin_register_vcpu_tb_exec_inline(code, 0, &block->runs, 1);
    newest = block;
}

static void ended(uint64_t id, void *context) {
    for (const struct block *block = newest; block; block = block->earlier) {
        fprintf(stderr, "%llx", (unsigned long long)block->runs);
        for (size_t i = 0; i < block->length; i++)
            fprintf(stderr, " %x", block->instructions[i]);
        fputc('\n', stderr);
    }
}

int qemu_plugin_install(uint64_t id, const void *information, int count, char **arguments) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, ended, NULL);
    return 0;
}
