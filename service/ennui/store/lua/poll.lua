#!lua flags=no-writes
-- The time, the shared secrets, and which items and slots changed after `log_position`.
--include log
local meta, changes = KEYS[1], KEYS[2]
local log_position, most = ARGV[1], ARGV[2]

local data, reached = since(changes, log_position, most)
return {microseconds(), redis.call('HGETALL', meta), reached or false, data or {}}
