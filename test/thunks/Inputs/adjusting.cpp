// The same calls as caller.c, through thunks that adjust `this`.
struct First {
  virtual ~First() = default;
  int padding = 0;
};

struct Second {
  virtual int callee(int number) = 0;
  virtual void bare() = 0;
};

struct Shared {
  virtual int pointed(int number) = 0;
  int padding = 0;
};

struct Both : First, Second, virtual Shared {
  int callee(int number) override;
  int pointed(int number) override;
  void bare() override;
  int factor = 2;
};

[[gnu::noinline]] int Both::callee(int number) {
  return number * factor; // in callee
}

[[gnu::noinline]] int Both::pointed(int number) {
  return number * factor; // in pointed
}

[[gnu::noinline]] void Both::bare() {
  factor = 3; // in bare
}

int main() {
  Both both;
  Second *volatile second = &both;
  Shared *volatile shared = &both;
  int total = 1;
  total += second->callee(total);  // first call
  total += second->callee(total);  // later call
  total += shared->pointed(total); // through a pointer
  second->bare();                  // last call
  return total != 27;
}
