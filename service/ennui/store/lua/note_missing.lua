#!lua
-- Adds the ids that follow the time, and keeps only the latest.
local missing, now = KEYS[1], ARGV[1]
for i = 2, #ARGV do redis.call('ZADD', missing, now, ARGV[i]) end
redis.call('ZREMRANGEBYRANK', missing, 0, -1 - MOST_IDS)
return redis.call('EXPIRE', missing, SECONDS_KEPT)
