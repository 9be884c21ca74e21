// Preloaded: files under a folder named `full` get their first 512 bytes, and then ENOSPC.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void *data, size_t size) {
  char link[64], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/full/")) {
    const off_t room = 512 - lseek(descriptor, 0, SEEK_CUR);
    if (room <= 0) {
      errno = ENOSPC;
      return -1;
    }
    size = size < (size_t)room ? size : (size_t)room;
  }
  return syscall(SYS_write, descriptor, data, size);
}
