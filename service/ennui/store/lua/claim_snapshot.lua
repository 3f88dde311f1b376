#!lua
-- Lets one worker write the next snapshot, if the last is `least_gap` events or more behind its position.
-- Answers whether it may, and the last snapshot's offset.
--include log
local state, draft, draft_owner = KEYS[1], KEYS[2], KEYS[3]
local owner, log_position, least_gap = ARGV[1], ARGV[2], tonumber(ARGV[3])

local base = redis.call('HGET', state, 'base')
if not base then return {0, 0} end
if offset(log_position) - offset(base) < least_gap or not redis.call('SET', draft_owner, owner, 'NX', 'EX', 15) then
  return {0, offset(base)}
end
redis.call('UNLINK', draft)
return {1, offset(base)}
