// The yardstick for speed: decodes a file of raw code once, on one thread, with detail on.
// usage: capstone_pass x86_64|thumb|mipsel FILE
#include <capstone/capstone.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    cs_arch architecture;
    cs_mode mode;
    unsigned alignment;
  } cpus[] = {{"x86_64", CS_ARCH_X86, CS_MODE_64, 1},
              {"thumb", CS_ARCH_ARM, CS_MODE_THUMB, 2},
              {"mipsel", CS_ARCH_MIPS, CS_MODE_MIPS32, 4}};
  const int file = count == 3 ? open(arguments[2], O_RDONLY) : -1;
  for (unsigned cpu = 0; file >= 0 && cpu < sizeof cpus / sizeof *cpus; ++cpu) {
    csh handle = 0;
    if (strcmp(arguments[1], cpus[cpu].name) != 0 ||
        cs_open(cpus[cpu].architecture, cpus[cpu].mode, &handle) != CS_ERR_OK)
      continue;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instruction = cs_malloc(handle);
    size_t left = lseek(file, 0, SEEK_END);
    const uint8_t *code = mmap(NULL, left, PROT_READ, MAP_PRIVATE, file, 0);
    uint64_t address = 0;
    unsigned long decoded = 0;
    while (left >= cpus[cpu].alignment) {
      if (cs_disasm_iter(handle, &code, &left, &address, instruction)) {
        ++decoded;
      } else {
        code += cpus[cpu].alignment;
        left -= cpus[cpu].alignment;
      }
    }
    printf("%lu\n", decoded);
    return 0;
  }
  return 2;
}
