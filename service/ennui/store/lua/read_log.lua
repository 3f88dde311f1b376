#!lua flags=no-writes
-- The events after `log_position`, the last id read, the newest id and the settings' version.
--include log
local state, log = KEYS[1], KEYS[2]
local log_position, most = ARGV[1], ARGV[2]

local unseen, reached = since(log, log_position, most)
local stored = redis.call('HMGET', state, 'head', 'version')
if not unseen or not stored[1] then return {microseconds()} end
return {microseconds(), reached, table.concat(unseen), stored[1], tonumber(stored[2])}
