-- A log is a stream whose ids are "<records so far>-<microseconds>". The second part tells a reader
-- whether its position still exists, or was rewritten after a failover or a restore.
local function microseconds()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function offset(id)
  return tonumber(string.match(id, '^%d+'))
end

local function append(log, head, records, data, now)
  local id = string.format('%d-%d', offset(head) + records, now)
  redis.call('XADD', log, id, '', data)
  return id
end

-- The data after the entry `log_position`, and the last id read. Nothing if that entry is gone.
local function since(log, log_position, most)
  local last = string.format('%d', offset(log_position) + EVENTS_PER_READ)
  local entries = redis.call('XRANGE', log, log_position, last, 'COUNT', most + 1)
  if #entries == 0 or entries[1][1] ~= log_position then return nil end
  -- One batch, with its items' descriptions, may be longer than a read.
  if #entries == 1 then entries = redis.call('XRANGE', log, log_position, '+', 'COUNT', 2) end
  local data = {}
  for i = 2, #entries do data[i - 1] = entries[i][2][2] end
  return data, entries[#entries][1]
end

local function announce(meta, changes, change)
  redis.call('HSET', meta, 'head', append(changes, redis.call('HGET', meta, 'head'), 1, change, microseconds()))
  redis.call('XTRIM', changes, 'MAXLEN', 2048)
end

-- A worker may be in the middle of a long write when a newer release migrates the store.
local function require_format(meta)
  local stored = redis.call('HGET', meta, 'format')
  if stored ~= 'FORMAT_VERSION' then error({err = 'ERR the store is not in format FORMAT_VERSION'}) end
end
