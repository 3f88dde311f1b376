#!lua
-- Adds a named key's field, unless the name is taken or there are too many.
local meta, field, record = KEYS[1], ARGV[1], ARGV[2]
local stored = redis.call('HGET', meta, field)
if stored then return stored == record and 'added' or 'taken' end

local keys = 0
for _, name in ipairs(redis.call('HKEYS', meta)) do
  if string.sub(name, 1, string.len(KEY_PREFIX)) == KEY_PREFIX then keys = keys + 1 end
end
if keys >= MOST_KEYS then return 'full' end
redis.call('HSET', meta, field, record)
return 'added'
