#!lua
-- Drops the names of values that are not in use, and adds those given as (value, text) while there is room.
local state, names = KEYS[1], KEYS[2]
if redis.call('EXISTS', state) == 0 then return end -- the slot was deleted

local in_use = {}
for value in string.gmatch(ARGV[2], '%d+') do in_use[value] = true end
for _, value in ipairs(redis.call('HKEYS', names)) do
  if not in_use[value] then redis.call('HDEL', names, value) end
end
for i = 3, #ARGV, 2 do
  if redis.call('HLEN', names) < tonumber(ARGV[1]) then redis.call('HSET', names, ARGV[i], ARGV[i + 1]) end
end
