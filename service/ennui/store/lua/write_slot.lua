#!lua
-- Replaces a slot's record, or with an empty one removes it, unless someone else changed it first.
--include log
local meta, changes, slots = unpack(KEYS)
local name, expected, record, most_slots = unpack(ARGV)
require_format(meta)

local stored = redis.call('HGET', slots, name) or ''
if stored == record then return 'written' end
if stored ~= expected then return 'changed' end
if stored == '' and redis.call('HLEN', slots) >= tonumber(most_slots) then return 'full' end
if record == '' then redis.call('HDEL', slots, name) else redis.call('HSET', slots, name, record) end
announce(meta, changes, 's' .. name)
return 'written'
