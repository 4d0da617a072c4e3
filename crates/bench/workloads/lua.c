#include "workload.h"
#include <lauxlib.h>
#include <lualib.h>

static const char script[] =
    "local rounds, seed = ...\n"
    "math.randomseed(seed)\n"
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "local sum = 0\n"
    "for round = 1, rounds do\n"
    "  sum = sum + fib(21)\n"
    "  local numbers, words, seen = {}, {}, {}\n"
    "  for i = 1, 3000 do numbers[i] = math.random(100000) end\n"
    "  table.sort(numbers, function(a, b) return a > b end)\n"
    "  for i, n in ipairs(numbers) do words[i] = string.format('w%x', n % 999) end\n"
    "  for word in table.concat(words, ' '):gmatch('%w+') do seen[word] = (seen[word] or 0) + 1 end\n"
    "  for word, count in pairs(seen) do sum = sum + #word:upper() * count end\n"
    "  local x, v = 1.0, 0.0\n"
    "  for i = 1, 30000 do v = v - x * 0.01; x = x + v * 0.01 + math.floor(x) * 1e-6 end\n"
    "  local shape = setmetatable({}, {__index = function(_, key) return key // 3 end})\n"
    "  local next_value = coroutine.wrap(function() for i = 1, 2000 do coroutine.yield(shape[i]) end end)\n"
    "  for i = 1, 2000 do sum = sum + next_value() end\n"
    "  sum = sum + math.floor(x * 1000) + numbers[1] + (pcall(error, 'stop') and 0 or 1)\n"
    "  sum = sum + load('local a = ' .. round .. ' while a < 500 do a = a * 2 + 1 end return a')()\n"
    "end\n"
    "return sum\n";

int main(int argc, char **argv) {
  begin(argc, argv);
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  REQUIRE(luaL_loadstring(lua, script) == LUA_OK);
  lua_pushinteger(lua, rounds(80));
  lua_pushinteger(lua, next_random());
  REQUIRE(lua_pcall(lua, 2, 1, 0) == LUA_OK);
  lua_Integer sum = lua_tointeger(lua, -1);
  absorb(&sum, sizeof sum);
  lua_close(lua);
  return finish();
}
