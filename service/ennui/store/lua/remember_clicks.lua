#!lua
-- Adds clicks, given as (viewer, click), to the ends of their viewers' lists. The expired and the oldest make way.
--include generations
local memories, previous_memories = KEYS[3], KEYS[4]
local read, write = generations(KEYS[1], KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2]))
local now = tonumber(redis.call('TIME')[1])

for i = 3, #ARGV, 2 do
  local viewer, click = ARGV[i], ARGV[i + 1]
  local stored, recent = read(viewer)
  -- Feedback must not bring back a viewer who was erased.
  local is_known = redis.call('HEXISTS', memories, viewer) == 1 or redis.call('HEXISTS', previous_memories, viewer) == 1
  if is_known and not string.find(stored, click, 1, true) then
    local kept, at = {}, 1
    while at <= #stored do
      local deadline, size, start = struct.unpack(CLICK_LAYOUT, stored, at)
      if deadline >= now then kept[#kept + 1] = string.sub(stored, at, start + size - 1) end
      at = start + size
    end
    kept[#kept + 1] = click
    write(viewer, table.concat(kept, '', math.max(1, #kept + 1 - MOST_CLICKS)), stored, recent)
  end
end
return 1
