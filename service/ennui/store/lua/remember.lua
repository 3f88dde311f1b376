#!lua
-- Replaces memories, given as (viewer, what was read, what to write). Answers (viewer, what is stored) for each
-- that changed since it was read. When the current generation is full or old, it replaces the previous one.
local current, previous = KEYS[1], KEYS[2]
local generation_size, generation_seconds = tonumber(ARGV[1]), tonumber(ARGV[2])

local function age_generations()
  redis.call('UNLINK', previous)
  redis.call('RENAME', current, previous)
end

local seconds_left = redis.call('TTL', current)
if seconds_left >= 0 and seconds_left < generation_seconds then age_generations() end
local size, conflicts = redis.call('HLEN', current), {}

for i = 3, #ARGV, 3 do
  local viewer, expected, memory = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local recent = redis.call('HGET', current, viewer)
  local stored = recent or redis.call('HGET', previous, viewer) or ''
  if stored == expected then
    if not recent then
      if stored ~= '' then redis.call('HDEL', previous, viewer) end
      if size >= generation_size then age_generations() size = 0 end
      size = size + 1
    end
    redis.call('HSET', current, viewer, memory)
    if size == 1 then redis.call('EXPIRE', current, 2 * generation_seconds, 'NX') end
  else
    conflicts[#conflicts + 1] = {viewer, stored}
  end
end
return conflicts
