#!lua
-- Stores each view, reward and named event once. Answers a letter a claim: (r)ecorded, (d)uplicate, (l)ate, or that the
-- slot has too many (n)ames or the id too many (v)alues. claims.py describes the claims and their keys.
--include log
local state, log, receipt = KEYS[1], KEYS[2], KEYS[3]
local batch, claims, version = ARGV[1], ARGV[2], tonumber(ARGV[3])
local CLOCK_MARGIN, LATEST_CLAIMS = 120, 300

local now = microseconds()
local stored = redis.call('HMGET', state, 'version', 'head', 'duplicate_share')
if not stored[2] or tonumber(stored[1]) > version then return {now} end
local earlier = redis.call('GET', receipt)
if earlier and string.sub(earlier, 1, #batch) == batch then return {now, string.sub(earlier, #batch + 1)} end

local statuses, events, deadlines, totals = {}, {}, {}, {}
local key, bit, kind, deadline, value, own_key, quota, name, event

local function count(total, amount) totals[total] = (totals[total] or 0) + amount end

-- Bits outlive the last deadline of any that is set in their key.
local function was_set(place, at)
  deadlines[place] = math.max(deadlines[place] or 0, deadline)
  return redis.call('SETBIT', KEYS[place], at, 1) == 1
end

local function was_cleared(place, at)
  return redis.call('GETBIT', KEYS[place], at) == 1 and redis.call('SETBIT', KEYS[place], at, 0)
end

local function log_as(new_kind, amount, record)
  events[#events + 1] = string.char(new_kind) .. string.sub(record, 2, REWARD_AT) .. struct.pack('<d', amount)
    .. string.sub(record, REWARD_AT + 9)
end

local function view()
  if was_set(key, bit + 1) then return 'd' end
  events[#events + 1] = event
  count('views', 1)
  return 'r'
end

local function reward()
  local bare, implied = bit, bit + 1
  if not was_set(key, bit) then
    events[#events + 1] = event
    count('feedback', 1) count('reward', value)
    if kind ~= REWARD_CLAIM then was_set(key + 1, bare) end
    if kind == IMPLIED_CLICK_CLAIM then was_set(key + 1, implied) end
    return 'r'
  elseif kind == REWARD_CLAIM and value ~= 0 and was_cleared(key + 1, bare) then
    log_as(REVISION, value, string.sub(event, -EVENT_BYTES))
    count('reward', value - 1)
    return 'r'
  end
  return kind == CLICK_CLAIM and was_cleared(key + 1, implied) and 'r' or 'd'
end

local function tally(new_kind, sign, amount)
  log_as(new_kind, amount, event)
  count('count:' .. name, sign) count('value:' .. name, sign * amount)
end

local function outcome()
  if was_set(own_key, bit / 2) then return 'd' end
  tally(OUTCOME, 1, value)
  return 'r'
end

-- `seen` holds every value that the id has had, the present one last.
local function identified(seen)
  local present
  for at = 1, #seen, 8 do
    present = struct.unpack('<d', seen, at)
    if present == value or present == 0 then return 'd' end
  end
  if value ~= 0 and #seen >= 8 * MOST_VALUES then return 'v' end
  if present then tally(RETRACTION, -1, present) end
  if value ~= 0 then tally(present and CORRECTION or OUTCOME, 1, value) end
  redis.call('APPEND', KEYS[own_key], struct.pack('<d', value))
  if not present then redis.call('EXPIRE', KEYS[own_key], CORRECTION_SECONDS) end
  return 'r'
end

local function has_room()
  if redis.call('HEXISTS', state, 'count:' .. name) == 1 then return true end
  if quota > 0 then
    if (tonumber(redis.call('HGET', state, 'names:' .. quota)) or 0) >= quota then return false end
    redis.call('HINCRBY', state, 'names:' .. quota, 1)
  end
  return redis.call('HSET', state, 'count:' .. name, 0)
end

local duplicate_share, at = tonumber(stored[3]) or 0, 1
while at <= #claims do
  local name_bytes, status
  key, bit, kind, deadline, value, own_key, quota, name_bytes, event, at = struct.unpack(CLAIM_LAYOUT, claims, at)
  if name_bytes > 0 then name, event = string.sub(event, 1, name_bytes), string.sub(event, name_bytes + 1) end
  local seen = kind == IDENTIFIED_CLAIM and redis.call('GET', KEYS[own_key])
  if now / 1000000 > deadline and not seen then status = 'l'
  elseif name_bytes > 0 and not has_room() then status = 'n'
  elseif kind == VIEW_CLAIM or kind == IMPLIED_VIEW_CLAIM then status = view()
  elseif kind == OUTCOME_CLAIM then status = outcome()
  elseif kind == IDENTIFIED_CLAIM then status = identified(seen or '')
  else status = reward() end

  -- What is implied was not sent by anyone, so it is neither late nor a duplicate.
  if kind < IMPLIED_VIEW_CLAIM and (status == 'l' or status == 'd') then count(status == 'l' and 'late' or 'duplicate', 1) end
  if kind <= VIEW_CLAIM then
    duplicate_share = duplicate_share + ((status == 'd' and 1 or 0) - duplicate_share) / LATEST_CLAIMS
  end
  statuses[#statuses + 1] = status
end

for place, last in pairs(deadlines) do
  local expiry = math.ceil(last + CLOCK_MARGIN)
  if redis.call('EXPIRETIME', KEYS[place]) < expiry then redis.call('EXPIREAT', KEYS[place], expiry + 30) end
end
for total, amount in pairs(totals) do redis.call('HINCRBYFLOAT', state, total, string.format('%.17g', amount)) end
events = table.concat(events)
local head = #events > 0 and append(log, stored[2], #events / EVENT_BYTES, events, now) or stored[2]
redis.call('HSET', state, 'head', head, 'duplicate_share', string.format('%.9f', duplicate_share))
statuses = table.concat(statuses)
redis.call('SET', receipt, batch .. statuses, 'EX', 10)
return {now, statuses}
