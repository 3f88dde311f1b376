#!lua
-- Replaces a hash's values, given as (field, what was read, what to write), but not those that changed since.
local hash = KEYS[1]

for i = 1, #ARGV, 3 do
  local field, expected, value = unpack(ARGV, i, i + 2)
  if redis.call('HGET', hash, field) == expected then redis.call('HSET', hash, field, value) end
end
return 1
