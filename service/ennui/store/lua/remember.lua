#!lua
-- Replaces memories, given as (viewer, what was read, what to write). Answers (viewer, what is stored) for each
-- that changed since it was read.
--include generations
local read, write = generations(KEYS[1], KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2]))

local conflicts = {}
for i = 3, #ARGV, 3 do
  local viewer, expected, memory = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local stored, recent = read(viewer)
  if stored == expected then write(viewer, memory, stored, recent) else conflicts[#conflicts + 1] = {viewer, stored} end
end
return conflicts
