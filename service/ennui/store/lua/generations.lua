-- Two hashes of viewers. When the current one is full or old, it replaces the previous one.
local function generations(current, previous, most, seconds)
  local function age()
    redis.call('UNLINK', previous)
    redis.call('RENAME', current, previous)
  end

  local seconds_left = redis.call('TTL', current)
  if seconds_left >= 0 and seconds_left < seconds then age() end
  local size = redis.call('HLEN', current)

  local function read(viewer)
    local recent = redis.call('HGET', current, viewer)
    return recent or redis.call('HGET', previous, viewer) or '', recent
  end

  -- `stored` and `recent` are what `read` gave.
  local function write(viewer, value, stored, recent)
    if not recent then
      if stored ~= '' then redis.call('HDEL', previous, viewer) end
      if size >= most then age() size = 0 end
      size = size + 1
    end
    redis.call('HSET', current, viewer, value)
    if size == 1 then redis.call('EXPIRE', current, 2 * seconds, 'NX') end
  end

  return read, write
end
