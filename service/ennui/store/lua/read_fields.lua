#!lua flags=no-writes
-- HMGET as a script, so that it can share a round trip with others. `unpack` fails at 8,000 values.
local values = {}
for i, field in ipairs(ARGV) do values[i] = redis.call('HGET', KEYS[1], field) end
return values
