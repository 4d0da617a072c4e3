#include "workload.h"
#include <sqlite3.h>

static const char script[] =
    "CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, price REAL, name TEXT);"
    "CREATE TABLE kind(id INTEGER PRIMARY KEY, label TEXT UNIQUE, sold INTEGER DEFAULT 0);"
    "CREATE TRIGGER sale AFTER DELETE ON item BEGIN UPDATE kind SET sold = sold + 1 WHERE id = old.kind; END;"
    "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99)"
    "  INSERT INTO kind(id, label) SELECT i, 'kind ' || hex(i) FROM n;"
    "WITH RECURSIVE n(i, r) AS (SELECT 1, %u UNION ALL SELECT i + 1, r * 48271 %% 2147483647 FROM n WHERE i < 5000)"
    "  INSERT INTO item SELECT i, r %% 100, r %% 10007 / 7.0, printf('%%x-%%d', r, i) FROM n;"
    "CREATE INDEX by_kind ON item(kind, price);"
    "SELECT label, count(*), round(avg(price), 2) FROM item JOIN kind ON kind = kind.id GROUP BY 1 ORDER BY 3, 1;"
    "SELECT name FROM item WHERE name LIKE '%%ab%%' OR price BETWEEN 10 AND 12 ORDER BY upper(name);"
    "SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY kind ORDER BY price) AS r FROM item);"
    "SELECT count(*) FROM item a WHERE price > (SELECT avg(price) FROM item WHERE kind = a.kind) AND id < 500;"
    "SELECT json_group_array(id) ->> 3, date(2460000 + max(id)) FROM item WHERE kind IN (1, 5, 9);"
    "BEGIN; UPDATE item SET name = replace(name, '-', '+'), price = price * 2 WHERE id %% 3 = 0;"
    "DELETE FROM item WHERE id %% 5 = 0; COMMIT;"
    "SELECT sum(sold), (SELECT count(DISTINCT substr(name, 1, 3)) FROM item) FROM kind; PRAGMA integrity_check;";

static int take_row(void *unused, int count, char **values, char **names) {
  (void)unused, (void)names;
  for (int i = 0; i < count; i++)
    absorb(values[i], values[i] ? strlen(values[i]) : 0);
  return 0;
}

int main(int argc, char **argv) {
  begin(argc, argv);
  for (long round = rounds(10); round > 0; round--) {
    sqlite3 *database;
    char *text = sqlite3_mprintf(script, next_random() % 1000000 + 1);
    REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
    REQUIRE(sqlite3_exec(database, text, take_row, NULL, NULL) == SQLITE_OK);
    sqlite3_free(text);
    sqlite3_close(database);
  }
  return finish();
}
