#!lua
-- Appends FORGET events, unless others came after `log_position`. Every worker notices the same deletions.
--include log
local state, log = KEYS[1], KEYS[2]
local log_position, events, records = ARGV[1], ARGV[2], tonumber(ARGV[3])

local stored = redis.call('HMGET', state, 'head', 'last_forget')
if not stored[1] or not since(log, log_position, 0) or (tonumber(stored[2]) or 0) > offset(log_position) then
  return 0
end
local head = append(log, stored[1], records, events, microseconds())
redis.call('HSET', state, 'head', head, 'last_forget', offset(head))
return 1
