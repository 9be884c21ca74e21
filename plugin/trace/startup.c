#include "startup.h"

#include "loader_state.h"
#include <stdint.h>
#include <string.h>

// Older releases of uClibc have none.
#if __has_include(<sys/auxv.h>)
#include <sys/auxv.h>
#endif

enum { MipsDebugPointer = 0x70000016, MipsRelativeDebugPointer = 0x70000035 };

typedef ElfW(Dyn) DynamicEntry;

struct Survey {
  ClewModuleVisitor *visit;
  /// The address of its ELF header, or zero.
  uintptr_t vdso;
  const struct link_map *list;
  size_t index;
  /// Modules are listed in the order of loading, so all before the last needed one are permanent.
  size_t permanentCount;
};

static const DynamicEntry *dynamicSection(const struct dl_phdr_info *module) {
  static const DynamicEntry none = {DT_NULL, {0}};
  for (unsigned i = 0; i < module->dlpi_phnum; ++i)
    if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
      return (const DynamicEntry *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
  return &none;
}

static const DynamicEntry *findEntry(const DynamicEntry *entry, long tag) {
  for (; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag)
      return entry;
  return NULL;
}

static bool contains(const struct dl_phdr_info *module, uintptr_t address) {
  for (unsigned i = 0; i < module->dlpi_phnum; ++i)
    if (module->dlpi_phdr[i].p_type == PT_LOAD &&
        address - module->dlpi_addr - module->dlpi_phdr[i].p_vaddr < module->dlpi_phdr[i].p_memsz)
      return true;
  return false;
}

static const char *stringOf(const struct dl_phdr_info *module, const DynamicEntry *entry) {
  const DynamicEntry *strings = findEntry(dynamicSection(module), DT_STRTAB);
  if (!entry || !strings)
    return "";
  // Some loaders relocate the entry, and some do not.
  const uintptr_t address = strings->d_un.d_ptr + entry->d_un.d_val;
  return (const char *)(contains(module, address) ? address : address + module->dlpi_addr);
}

static const char *fileName(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static const struct link_map *loadersList(const struct dl_phdr_info *program) {
  const DynamicEntry *dynamic = dynamicSection(program);
  const DynamicEntry *entry = findEntry(dynamic, DT_DEBUG);
  const struct r_debug *debug = entry ? (const struct r_debug *)entry->d_un.d_ptr : NULL;
  // Where the section is read-only, as on MIPS, an entry says which word the loader writes instead.
  const DynamicEntry *relative = findEntry(dynamic, MipsRelativeDebugPointer);
  const DynamicEntry *absolute = findEntry(dynamic, MipsDebugPointer);
  if (!debug && relative)
    debug = *(const struct r_debug *const *)((uintptr_t)relative + relative->d_un.d_val);
  if (!debug && absolute)
    debug = *(const struct r_debug *const *)(program->dlpi_addr + absolute->d_un.d_ptr);
  return debug ? debug->r_map : NULL;
}

/// The first module with a name, which is the one that the loader took.
struct Search {
  const char *name;
  size_t index;
};

static int matchName(struct dl_phdr_info *module, size_t size, void *data) {
  (void)size;
  struct Search *search = data;
  const char *soname = stringOf(module, findEntry(dynamicSection(module), DT_SONAME));
  ++search->index;
  return strcmp(search->name, fileName(soname)) == 0 ||
         (module->dlpi_name && strcmp(search->name, fileName(module->dlpi_name)) == 0);
}

CLEW_ONCE static int surveyModule(struct dl_phdr_info *module, size_t size, void *data) {
  (void)size;
  struct Survey *survey = data;
  if (survey->index == 0)
    survey->list = loadersList(module);
  clewWatchLoader(module);
  const bool cameWithProgram = survey->index++ < survey->permanentCount;
  for (const DynamicEntry *entry = dynamicSection(module);
       cameWithProgram && (entry = findEntry(entry, DT_NEEDED)); ++entry) {
    struct Search search = {fileName(stringOf(module, entry)), 0};
    if (dl_iterate_phdr(matchName, &search) && search.index > survey->permanentCount)
      survey->permanentCount = search.index;
  }
  if (!(survey->vdso && contains(module, survey->vdso)) &&
      (cameWithProgram || contains(module, (uintptr_t)&surveyModule)))
    return !survey->visit(module);
  return 0;
}

/// Not every C library lists it.
static bool visitVdso(const struct Survey *survey) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)survey->vdso;
  struct dl_phdr_info module = {.dlpi_name = "[vdso]",
                                .dlpi_phdr = (const ElfW(Phdr) *)(survey->vdso + header->e_phoff),
                                .dlpi_phnum = header->e_phnum};
  for (unsigned i = module.dlpi_phnum; i-- > 0;)
    if (module.dlpi_phdr[i].p_type == PT_LOAD)
      module.dlpi_addr = survey->vdso - module.dlpi_phdr[i].p_vaddr;
  return survey->visit(&module);
}

bool clewVisitPermanentModules(ClewModuleVisitor *visit, const struct link_map **list) {
  struct Survey survey = {.visit = visit, .permanentCount = 1};
#if __has_include(<sys/auxv.h>)
  survey.vdso = getauxval(AT_SYSINFO_EHDR);
#endif
  const bool isDone =
      dl_iterate_phdr(surveyModule, &survey) == 0 && (!survey.vdso || visitVdso(&survey));
  *list = survey.list;
  return isDone;
}
