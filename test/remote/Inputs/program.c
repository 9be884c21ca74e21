__attribute__((noipa)) int leaf(int a, float b) { return a + (int)b; }

int main(void) { return leaf(0x21, 2.5f) + 1; }
