#!lua
-- Starts a slot's log if it has none, and from now on refuses batches decided on older settings.
--include log
local state, log = KEYS[1], KEYS[2]
local version, overruled = tonumber(ARGV[1]), tonumber(ARGV[2])

local stored = tonumber(redis.call('HGET', state, 'version'))
if not stored or redis.call('EXISTS', log) == 0 then
  redis.call('DEL', log)
  local head = append(log, '0', 0, '', microseconds())
  redis.call('HSET', state, 'head', head, 'base', head, 'parts', 0, 'last_batch', 0, 'last_forget', 0)
end
-- A failover can take the settings back and leave a later version here.
if not stored or stored < version or stored == overruled then redis.call('HSET', state, 'version', version) end
return 1
