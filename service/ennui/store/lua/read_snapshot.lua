#!lua flags=no-writes
-- The position in the log that the snapshot stands for, how many parts it has, and one of them.
local state, snapshot = KEYS[1], KEYS[2]
local index = ARGV[1]

local stored = redis.call('HMGET', state, 'base', 'parts')
return {stored[1], tonumber(stored[2]) or 0, redis.call('LINDEX', snapshot, index)}
