#!lua flags=no-writes
-- The events after `place`, the last id read, and the newest id.
--include log
local state, log = KEYS[1], KEYS[2]
local place, most = ARGV[1], ARGV[2]

local unseen, reached = since(log, place, most)
if not unseen then return {microseconds()} end
return {microseconds(), reached, table.concat(unseen), redis.call('HGET', state, 'head')}
