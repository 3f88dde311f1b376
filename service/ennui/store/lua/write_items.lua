#!lua
-- Upserts items, given as (id, listing, hidden, source, data). An empty value keeps the stored one.
-- An item whose listing is empty is only changed, never added.
--include log
local meta, changes, numbers, listings, data = unpack(KEYS)
local added, changed, unchanged, touched = 0, 0, 0, {}

local function either(given, stored) return given ~= '' and given or stored end

for i = 1, #ARGV, 5 do
  local id, listing, hidden, source, value = unpack(ARGV, i, i + 4)
  local number = redis.call('HGET', numbers, id)
  local stored = number and redis.call('HGET', listings, number)
  if number or listing ~= '' then
    -- JSON holds no raw line break, so one can part the fields.
    local old_listing, old_hidden, old_source = string.match(stored or '[\n,false\n,null]', '^.(.*)\n,(.*)\n,(.*).$')
    local row = '[' .. either(listing, old_listing) .. '\n,' .. either(hidden, old_hidden)
      .. '\n,' .. either(source, old_source) .. ']'
    if row == stored and (value == '' or value == redis.call('HGET', data, number)) then
      unchanged = unchanged + 1
    else
      if number then
        changed = changed + 1
      else
        number = redis.call('HINCRBY', meta, 'last_item', 1)
        redis.call('HSET', numbers, id, number)
        added = added + 1
      end
      redis.call('HSET', listings, number, row)
      if value ~= '' then redis.call('HSET', data, number, value) end
      touched[#touched + 1] = struct.pack('<i4', number)
    end
  end
end
if #touched > 0 then announce(meta, changes, 'i' .. table.concat(touched)) end
return {added, changed, unchanged}
