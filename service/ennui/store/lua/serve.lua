#!lua
-- Appends a batch decided at `log_position` unless that view was too old, and brings back what the worker has not seen.
--include log
local state, log, receipt = KEYS[1], KEYS[2], KEYS[3]
local batch, log_position, events = ARGV[1], ARGV[2], ARGV[3]
local records, impressions, version = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local most_unseen, needs_last_batch, deadline = tonumber(ARGV[7]), ARGV[8] == '1', tonumber(ARGV[9])

local now = microseconds()
local stored = redis.call('HMGET', state, 'version', 'head', 'last_batch', 'impressions')
local head = stored[2]
if not head or tonumber(stored[1]) > version then return {'outdated', now} end

local unseen, reached = {}, log_position
if head ~= log_position then
  unseen, reached = since(log, log_position, 1000)
  if not unseen then return {'lost', now} end
end

if redis.call('GET', receipt) == batch then return {'repeated', now, reached, table.concat(unseen)} end
-- Past its deadline the worker has answered without these items, so they must not count.
if now > deadline or reached ~= head or offset(head) - offset(log_position) > most_unseen
  or (needs_last_batch and tonumber(stored[3]) > offset(log_position)) then
  return {'stale', now, reached, table.concat(unseen)}
end

head = append(log, head, records, events, now)
redis.call('HSET', state, 'head', head, 'last_batch', offset(head), 'version', version,
  'impressions', (stored[4] or 0) + impressions)
redis.call('SET', receipt, batch, 'EX', 10)
return {'stored', now, head, table.concat(unseen)}
