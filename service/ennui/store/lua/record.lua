#!lua
-- Stores each view and reward once. Answers a letter a claim: (r)ecorded, (d)uplicate or (l)ate.
-- KEYS from the fourth on are blocks of bits, which outlive the last deadline of any bit set in them.
--include log
local state, log, receipt = KEYS[1], KEYS[2], KEYS[3]
local batch, claims, version, layout, event_bytes = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], tonumber(ARGV[5])
local REWARD, VIEW, CLOCK_MARGIN, LATEST_CLAIMS = 0, 1, 120, 300

local now = microseconds()
local stored = redis.call('HMGET', state, 'version', 'head', 'duplicate_share')
if not stored[2] or tonumber(stored[1]) > version then return {now} end
local earlier = redis.call('GET', receipt)
if earlier and string.sub(earlier, 1, #batch) == batch then return {now, string.sub(earlier, #batch + 1)} end

local statuses, events, deadlines, totals, at = {}, {}, {}, {}, 1
local duplicate_share = tonumber(stored[3]) or 0
local function count(name, amount) totals[name] = (totals[name] or 0) + amount end

while at <= #claims do
  local key, bit, kind, deadline, reward, event
  key, bit, kind, deadline, reward, event, at = struct.unpack(layout, claims, at)
  local status = 'r'
  if now / 1000000 > deadline then
    status = 'l'
  elseif redis.call('SETBIT', KEYS[key], bit, 1) == 1 then
    status = 'd'
  else
    events[#events + 1] = event
    deadlines[key] = math.max(deadlines[key] or 0, deadline)
    if kind == REWARD then count('feedback', 1) count('reward', reward) else count('views', 1) end
  end
  -- The view that a click implies was not sent by anyone, so it is neither late nor a duplicate.
  if kind <= VIEW then
    if status ~= 'r' then count(status == 'l' and 'late' or 'duplicate', 1) end
    duplicate_share = duplicate_share + ((status == 'd' and 1 or 0) - duplicate_share) / LATEST_CLAIMS
  end
  statuses[#statuses + 1] = status
end

for key, deadline in pairs(deadlines) do
  local expiry = math.ceil(deadline + CLOCK_MARGIN)
  if redis.call('EXPIRETIME', KEYS[key]) < expiry then redis.call('EXPIREAT', KEYS[key], expiry + 30) end
end
for name, amount in pairs(totals) do redis.call('HINCRBYFLOAT', state, name, string.format('%.17g', amount)) end
events = table.concat(events)
local head = #events > 0 and append(log, stored[2], #events / event_bytes, events, now) or stored[2]
redis.call('HSET', state, 'head', head, 'duplicate_share', string.format('%.9f', duplicate_share))
statuses = table.concat(statuses)
redis.call('SET', receipt, batch .. statuses, 'EX', 10)
return {now, statuses}
