// An interpreter: computed gotos, deep recursion, and calls from C to Lua and back.
// packages: liblua5.4-dev
// flags: -llua5.4 -lm
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <time.h>

// Lua seeds its hashes from the clock, and every run has to be the same.
time_t time(time_t *out) { return out ? (*out = 1) : 1; }

static const char script[] =
    "local Room = {}\n"
    "Room.__index = Room\n"
    "Room.__lt = function(a, b) return a.name < b.name end\n"
    "Room.__tostring = function(r) return ('%s@%.1f'):format(r.name, r.depth) end\n"
    "local rooms = {}\n"
    "for name in ('hall, crypt, well, stair, gate'):gmatch('[^, ]+') do\n"
    "  table.insert(rooms, 1, setmetatable({name = name, depth = (#name) ^ 0.5}, Room))\n"
    "end\n"
    "table.sort(rooms)\n"
    "local function paths(n) return n < 2 and 1 or paths(n - 1) + paths(n - 2) end\n"
    "for i, room in ipairs(rooms) do print(i << 2, room, paths(i), room.name:rep(2, '-')) end\n"
    "print((('north east'):gsub('%f[%w]%l', string.upper)), math.tointeger(2 ^ 10) % 7)\n"
    "print(load(string.dump(function(...) return select('#', ...) end))(1, nil, 'x'))\n"
    "print(string.unpack('>I3s1', string.pack('>I3s1', 70000, utf8.char(8364))))\n"
    "collectgarbage()\n";

int main(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  int failed = luaL_dostring(state, script);
  lua_close(state);
  return failed;
}
