#!lua
-- Ties each event's id, which is a key, to the first impression offered for it, and answers with those impressions.
-- For each, ARGV has the offer, which may be empty, and an earlier impression that it may replace.
local impressions = {}
for i, key in ipairs(KEYS) do
  local offer, void = ARGV[2 * i - 1], ARGV[2 * i]
  impressions[i] = redis.call('GET', key) or ''
  if offer ~= '' and (impressions[i] == '' or impressions[i] == void) then
    redis.call('SET', key, offer, 'EX', SECONDS_KEPT)
    impressions[i] = offer
  end
end
return impressions
