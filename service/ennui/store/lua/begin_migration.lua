#!lua
-- Raises the format by one, and marks its migration as unfinished. From here on, older releases write nothing.
-- Further KEYS are pairs of an old name and a new one. Format 1's scripts never look at the format, so a string is
-- left under each old name, which makes their first command fail.
local meta, format = KEYS[1], tonumber(ARGV[1])

if tonumber(redis.call('HGET', meta, 'format')) ~= format - 1 then return 0 end
for i = 2, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
  redis.call('SET', KEYS[i], KEYS[i + 1])
end
redis.call('HSET', meta, 'format', format, 'migrating:' .. format, 1)
return 1
