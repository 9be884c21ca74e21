// A database: a generated parser, a huge bytecode loop, and many split and cold functions.
// packages: libsqlite3-dev
// flags: -lsqlite3 -lm
#include <sqlite3.h>
#include <stdio.h>

static int show(void *unused, int columns, char **values, char **names) {
  for (int i = 0; i < columns; i++)
    printf("%s=%s\n", names[i], values[i] ? values[i] : "null");
  return 0;
}

int main(void) {
  sqlite3 *database;
  if (sqlite3_open(":memory:", &database))
    return 1;
  int failed = sqlite3_exec(
      database,
      "CREATE TABLE door(a TEXT, b TEXT, width REAL, PRIMARY KEY(a, b));"
      "INSERT INTO door VALUES('hall','crypt',1.5),('crypt','well',0.75),('hall','gate',3);"
      "UPDATE door SET width = width * 2 WHERE b LIKE 'w%';"
      "WITH RECURSIVE walk(room, n) AS (SELECT 'hall', 0 UNION"
      "  SELECT b, n + 1 FROM door JOIN walk ON a = room)"
      "SELECT n, json_group_array(upper(room)) FROM walk GROUP BY n ORDER BY n DESC;",
      show, NULL, NULL);
  return sqlite3_close(database) || failed;
}
