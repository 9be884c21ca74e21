int inPlugin(int count) { return count * 2; }

int enter(int count) { return inPlugin(count) + 1; }
