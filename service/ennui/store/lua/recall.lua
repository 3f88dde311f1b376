#!lua flags=no-writes
-- The memory of each viewer given; empty for a stranger.
local current, previous = KEYS[1], KEYS[2]

local memories = {}
for i, viewer in ipairs(ARGV) do
  memories[i] = redis.call('HGET', current, viewer) or redis.call('HGET', previous, viewer) or ''
end
return memories
