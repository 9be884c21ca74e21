// What newlib needs of a system, beside `_write`.
extern char end[];

void *_sbrk(int size) {
  static char *top = end;
  return (top += size) - size;
}

void _exit(int status) {
  for (;;) {
  }
}

int _isatty(int file) { return 1; }
int _close(void) { return -1; }
int _fstat(void) { return -1; }
int _getpid(void) { return 1; }
int _kill(void) { return -1; }
int _lseek(void) { return -1; }
int _read(void) { return -1; }
