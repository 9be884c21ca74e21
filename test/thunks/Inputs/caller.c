// Four calls, each on a line of its own. With -DTABLE they go through jump_table.S.
#ifdef TABLE
#define VIA(name) name##_entry
#else
#define VIA(name) name
#endif

int VIA(callee)(int number);
int VIA(pointed)(int number);
void VIA(bare)(void);

int main(void) {
  int (*volatile pointer)(int) = VIA(pointed);
  int total = 1;
  total += VIA(callee)(total); // first call
  total += VIA(callee)(total); // later call
  total += pointer(total);     // through a pointer
  VIA(bare)();                 // last call: the line starts with it
  return total != 27;
}
