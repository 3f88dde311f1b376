-- Posts the lines of a file in turn. An answer's first item is clicked at the rate that its title states.
local bodies, clicks, sent = {}, {}, 0
local headers = {['Content-Type'] = 'application/json'}
local threads = {}
answered, faults = 0, 0

function setup(thread) threads[#threads + 1] = thread end

function init(args)
  local keyed = {['Content-Type'] = 'application/json', Authorization = 'Bearer ' .. args[3]}
  for line in io.lines(args[1]) do
    bodies[#bodies + 1] = wrk.format('POST', nil, line:find('"value"', 1, true) and keyed or headers, line)
  end
  expected = args[2]
end

function request()
  local token = table.remove(clicks)
  if token then return wrk.format('POST', '/feedback', headers, '{"impression":"' .. token .. '"}') end
  sent = sent + 1
  return bodies[(sent - 1) % #bodies + 1]
end

function response(status, _, body)
  if status == 200 and body:find(expected, 1, true) then
    answered = answered + 1
    local rate = body:match('"title":"rate ([%d.]+)')
    if rate and math.random() < tonumber(rate) then clicks[#clicks + 1] = body:match('"impression":"([^"]+)') end
  elseif not body:find('"recorded"', 1, true) then
    faults = faults + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\n{"answered":%d,"faults":%d,"seconds":%f,"median_ms":%f,"p99_ms":%f}\n',
    threads[1]:get('answered'), threads[1]:get('faults') + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
