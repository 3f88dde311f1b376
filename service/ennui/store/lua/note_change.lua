#!lua flags=allow-oom
-- Adds an entry to the record of changes, or adds counts to the entry that its batch already has.
local record, batch = KEYS[1], KEYS[2]
local entry, counts = ARGV[1], {added = ARGV[2], changed = ARGV[3], removed = ARGV[4]}

local number = redis.call('GET', batch)
if not number or redis.call('HEXISTS', record, number) == 0 then
  number = redis.call('HINCRBY', record, 'last', 1)
  local old = number - CHANGES_KEPT
  redis.call('HSET', record, number, entry)
  redis.call('HDEL', record, old, old .. ':added', old .. ':changed', old .. ':removed')
end
redis.call('SET', batch, number, 'EX', 600)
for name, count in pairs(counts) do
  if count ~= '0' then redis.call('HINCRBY', record, number .. ':' .. name, count) end
end
return 1
