volatile int sink;

void discarded(void) {
  for (int i = 0; i < 100; ++i)
    sink += i * sink;
}

// It is linked where the lines of the other say that that one is.
void kept(void) {
  sink = 1;
  sink = 2;
}
