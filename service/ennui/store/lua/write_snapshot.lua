#!lua
-- Adds a part to the draft. With its last part the draft becomes the snapshot, and the log is trimmed.
--include log
local state, log, snapshot, draft, draft_owner = unpack(KEYS)
local owner, log_position, part = ARGV[1], ARGV[2], ARGV[3]
local index, parts, keep_from = tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6]

if redis.call('GET', draft_owner) ~= owner or not since(log, log_position, 0) then return 0 end
if redis.call('LLEN', draft) == index then redis.call('RPUSH', draft, part) end
redis.call('EXPIRE', draft, 60)
redis.call('EXPIRE', draft_owner, 15)
if redis.call('LLEN', draft) == parts then
  redis.call('RENAME', draft, snapshot)
  redis.call('PERSIST', snapshot)
  redis.call('HSET', state, 'base', log_position, 'parts', parts)
  redis.call('XTRIM', log, 'MINID', keep_from)
  redis.call('DEL', draft_owner)
end
return 1
