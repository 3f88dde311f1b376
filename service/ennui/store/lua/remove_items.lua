#!lua flags=allow-oom
-- Removes items, given as (id, expected). `expected` is empty, or the digest of what was read: an item that has changed
-- since is left, and its id answered.
--include log
local meta, changes, numbers, listings, data = unpack(KEYS)
local conflicts, touched = {}, {}
require_format(meta)

local function digest(number)
  return redis.sha1hex(redis.call('HGET', listings, number) .. redis.call('HGET', data, number))
end

for i = 1, #ARGV, 2 do
  local id, expected = unpack(ARGV, i, i + 1)
  local number = redis.call('HGET', numbers, id)
  if number and expected ~= '' and expected ~= digest(number) then
    conflicts[#conflicts + 1] = id
  elseif number then
    redis.call('HDEL', numbers, id)
    redis.call('HDEL', listings, number)
    redis.call('HDEL', data, number)
    touched[#touched + 1] = struct.pack('<i4', number)
  end
end
if #touched > 0 then announce(meta, changes, 'i' .. table.concat(touched)) end
return {#touched, conflicts}
