int relay(int (*function)(int), int argument) {
  volatile int pad[20];
  pad[argument] = argument;
  return function(argument) + pad[1];
}

#ifdef REBUILT
int newcomer(int argument) { return relay(newcomer, argument) + 1; }
#endif
