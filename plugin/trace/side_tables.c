#include "side_tables.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MaxTableSize = 256 << 20 };

static const char defaultPath[] = "/usr/share/clew/tables";

static bool readAll(int file, uint8_t *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t part = pread(file, bytes + done, size - done, (off_t)done);
    if (part <= 0)
      return false;
    done += (size_t)part;
  }
  return true;
}

/// It is copied and not mapped, because a file that was truncated later would fault.
static void loadFile(int file, const struct ClewSideTable **list) {
  struct stat status;
  uint8_t magic[sizeof CLEW_TABLE_MAGIC - 1];
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MaxTableSize ||
      !readAll(file, magic, sizeof magic) || memcmp(magic, CLEW_TABLE_MAGIC, sizeof magic) != 0)
    return;
  const size_t size = (size_t)status.st_size;
  struct ClewSideTable *side = malloc(sizeof *side + size);
  if (!side)
    return;
  uint8_t *bytes = (uint8_t *)(side + 1);
  if (readAll(file, bytes, size) && clewHasRightChecksum(bytes, size) &&
      clewOpenTable(&side->table, (struct ClewBytes){bytes, size, NULL})) {
    side->next = *list;
    *list = side;
  } else {
    free(side);
  }
}

static void loadAt(int folder, const char *name, const struct ClewSideTable **list) {
  const int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0)
    return;
  loadFile(file, list);
  close(file);
}

static void loadPath(const char *path, const struct ClewSideTable **list) {
  DIR *folder = opendir(path);
  if (!folder) {
    loadAt(AT_FDCWD, path, list);
    return;
  }
  for (const struct dirent *entry; (entry = readdir(folder));)
    loadAt(dirfd(folder), entry->d_name, list);
  closedir(folder);
}

const struct ClewSideTable *clewLoadSideTables(void) {
  const char *setting = secure_getenv("CLEW_TABLE_PATH");
  char *paths = strdup(setting ? setting : defaultPath);
  const struct ClewSideTable *list = NULL;
  for (char *rest = paths; rest;)
    loadPath(strsep(&rest, ":"), &list);
  free(paths);
  return list;
}
