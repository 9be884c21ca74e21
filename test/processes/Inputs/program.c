int api(int index);
volatile int result;

__attribute__((noipa)) int caller(int index) {
  result = api(index);
  return result;
}

int main(int argc, char **argv) { return caller(argc) + 1; }
