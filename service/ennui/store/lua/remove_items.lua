#!lua flags=allow-oom
-- Removes the items whose ids are given.
--include log
local meta, changes, numbers, listings, data = unpack(KEYS)
local touched = {}
require_format(meta)

for _, id in ipairs(ARGV) do
  local number = redis.call('HGET', numbers, id)
  if number then
    redis.call('HDEL', numbers, id)
    redis.call('HDEL', listings, number)
    redis.call('HDEL', data, number)
    touched[#touched + 1] = struct.pack('<i4', number)
  end
end
if #touched > 0 then announce(meta, changes, 'i' .. table.concat(touched)) end
return #touched
