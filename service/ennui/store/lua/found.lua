#!lua
-- Sets up an empty Redis with the given fields. The first caller's secrets stand.
--include log
local meta, changes = KEYS[1], KEYS[2]

if redis.call('HEXISTS', meta, 'format') == 0 then
  redis.call('DEL', changes)
  redis.call('HSET', meta, 'head', append(changes, '0', 0, '', microseconds()), unpack(ARGV))
end
return 1
