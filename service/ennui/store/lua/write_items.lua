#!lua
-- Upserts items, given as (id, expected, listing, hidden, source, hints, looks, data). An empty `hidden` or `source` keeps
-- the stored one. `expected` is empty, or the digest of what was read: an item that has changed since is left, and its
-- id answered.
--include log
local meta, changes, numbers, listings, data = unpack(KEYS)
local added, changed, unchanged, conflicts, touched = 0, 0, 0, {}, {}
local now = string.format('%d', microseconds() / 1000)
require_format(meta)

local function either(given, stored) return given ~= '' and given or stored end

for i = 1, #ARGV, 8 do
  local id, expected, listing, hidden, source, hints, looks, value = unpack(ARGV, i, i + 7)
  local number = redis.call('HGET', numbers, id)
  local old_row = number and redis.call('HGET', listings, number) or ''
  local old_value = number and redis.call('HGET', data, number) or ''
  -- JSON holds no raw line break, so one can part the fields.
  local old_hidden, old_source = string.match(either(old_row, '[\n,false\n,null]'), '\n,([^\n]*)\n,([^\n]*)[\n%]]')
  local row = '[' .. listing .. '\n,' .. either(hidden, old_hidden) .. '\n,' .. either(source, old_source)
    .. (hints ~= '' and '\n,' .. hints or '')
  local old_terms, added_at = string.match(old_row, '^(.*)\n,%d+,(%d+)%]$')
  if row == (old_terms or string.sub(old_row, 1, -2)) and value == old_value then
    unchanged = unchanged + 1
  elseif expected ~= '' and expected ~= redis.sha1hex(old_row .. old_value) then
    conflicts[#conflicts + 1] = id
  else
    if number then
      changed = changed + 1
    else
      number = redis.call('HINCRBY', meta, 'last_item', 1)
      redis.call('HSET', numbers, id, number)
      added, added_at = added + 1, now
    end
    redis.call('HSET', listings, number, row .. '\n,' .. looks .. ',' .. (added_at or '0') .. ']')
    redis.call('HSET', data, number, value)
    touched[#touched + 1] = struct.pack('<i4', number)
  end
end
if #touched > 0 then announce(meta, changes, 'i' .. table.concat(touched)) end
return {added, changed, unchanged, conflicts}
