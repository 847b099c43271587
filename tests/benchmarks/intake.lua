-- For wrk: sends the whole HTTP requests in a file, each after a line with its length, round and round.
local requests, sent = {}, 0

function init(arguments)
  local file = assert(io.open(arguments[1], "rb"))
  for length in file:lines() do
    requests[#requests + 1] = file:read(tonumber(length))
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end
