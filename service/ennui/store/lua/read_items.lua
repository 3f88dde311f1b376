#!lua flags=no-writes
-- The listing and the data of each id given, as of one moment; both are empty for an unknown id.
local numbers, listings, data = unpack(KEYS)

local found = {}
for i, id in ipairs(ARGV) do
  local number = redis.call('HGET', numbers, id)
  found[2 * i - 1] = number and redis.call('HGET', listings, number) or ''
  found[2 * i] = number and redis.call('HGET', data, number) or ''
end
return found
