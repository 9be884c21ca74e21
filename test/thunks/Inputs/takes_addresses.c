// A function that is called and also has its address taken gets its entry in .plt.got.
int callee(int number);
void bare(void);

void *addressOf(int which) { return which ? (void *)callee : (void *)bare; }
