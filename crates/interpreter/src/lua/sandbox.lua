-- Builds all that a script can reach. It returns the script's globals, and the function that starts the script.
--
-- A script can change any table here, so the functions use only locals.

local host = ...
local assert, error, next, pcall, select, tonumber, type = assert, error, next, pcall, select, tonumber, type
local plain_tostring, plain_unpack, plain_sort, plain_format = tostring, unpack, table.sort, string.format
local floor, sub = math.floor, string.sub

local function from_host(name)
  local call = host[name]
  return function(first, second, third, fourth)
    local result, problem = call(first, second, third, fourth)
    if problem then error(problem, 2) end
    return result
  end
end

local find, recover, add = from_host("find"), from_host("recover"), from_host("add")

local globals = {
  _VERSION = _VERSION, assert = assert, error = error, ipairs = ipairs, next = next, pairs = pairs, select = select,
  tonumber = tonumber, type = type, math = math, string = string,
  print = function() end,
}
globals._G = globals

local function refuse(library, prefix, names)
  for _, name in next, names do
    library[name] = function() error(prefix .. name .. " is not available to scripts", 2) end
  end
end

refuse(globals, "", {
  "collectgarbage", "dofile", "getfenv", "getmetatable", "load", "loadfile", "loadstring", "module", "newproxy",
  "rawequal", "rawget", "rawset", "setfenv", "setmetatable",
})
refuse(string, "string.", { "dump", "gsub", "rep" })

local function settle(is_ok, ...)
  if is_ok then return true, ... end
  -- This raises the error again if it was a limit.
  return false, recover((...))
end

function globals.pcall(...)
  return settle(pcall(...))
end

local function handle(handler, is_ok, ...)
  if is_ok then return true, ... end
  local _, handled = settle(pcall(handler, ...))
  return false, handled
end

-- Lua's own runs the handler inside the hook that raised the error, where nothing would count its instructions.
function globals.xpcall(body, handler)
  return handle(handler, settle(pcall(body)))
end

-- Lua's own shows addresses in the server's memory.
local numbers, last_number = {}, 0
local function tostring(value)
  local kind = type(value)
  if kind ~= "table" and kind ~= "function" and kind ~= "userdata" then return plain_tostring(value) end
  if not numbers[value] then
    last_number = last_number + 1
    numbers[value] = last_number
  end
  return kind .. ": " .. numbers[value]
end
globals.tostring = tostring

-- Lua's own overflows an integer for a wide range, and then writes beyond its stack.
function globals.unpack(list, first, last)
  first, last = first or 1, last or #list
  if not (first > -2^29 and first < 2^29 and last > -2^29 and last < 2^29) then
    error("too many results to unpack", 2)
  end
  return plain_unpack(list, first, last)
end

-- Karmada's takes any value for %s.
function string.format(format, ...)
  local values, count = { ... }, select("#", ...)
  for index = 1, count do
    if type(values[index]) ~= "number" then values[index] = tostring(values[index]) end
  end
  return plain_format(format, plain_unpack(values, 1, count))
end

function string.find(text, pattern, start, is_plain)
  local found = find(text, pattern, start or 1, is_plain)
  if not found then return nil end
  return plain_unpack(found)
end

local function captures(text, found)
  if found[3] == nil then return sub(text, found[1], found[2]) end
  return plain_unpack(found, 3)
end

function string.match(text, pattern, start)
  local found = find(text, pattern, start or 1, false)
  if not found then return nil end
  return captures(text, found)
end

function string.gmatch(text, pattern)
  local start, length = 1, #(text .. "")
  return function()
    local found = start <= length + 1 and find(text, pattern, start, false)
    if not found then return nil end
    -- After an empty match, the search goes on one byte further.
    start = (found[2] < found[1] and found[1] or found[2]) + 1
    return captures(text, found)
  end
end
string.gfind = string.gmatch

-- Lua's own insert and remove can shift two billion items that are not there.
local lists = { concat = table.concat, getn = table.getn, maxn = table.maxn }
globals.table = lists

function lists.insert(list, ...)
  if select("#", ...) < 2 then
    list[#list + 1] = ...
    return
  end
  local position, value = ...
  position = floor(position)
  for index = #list, position, -1 do list[index + 1] = list[index] end
  list[position] = value
end

function lists.remove(list, position)
  local length = #list
  position = floor(position or length)
  if position < 1 or position > length then return nil end
  local removed = list[position]
  for index = position, length - 1 do list[index] = list[index + 1] end
  list[length] = nil
  return removed
end

-- Each comparison runs instructions in Lua, so the hook sees it.
function lists.sort(list, is_before)
  plain_sort(list, function(one, other)
    if is_before then return (is_before(one, other)) end
    return one < other
  end)
end

-- Lua's own generator is shared by the whole process. With this one, equal calls also give equal results.
local seed = 1
function math.randomseed(new)
  seed = floor(new) % 2147483646 + 1
end

function math.random(low, high)
  seed = seed * 48271 % 2147483647
  local fraction = seed / 2147483647
  if not low then return fraction end
  if not high then low, high = 1, low end
  assert(low <= high, "the interval is empty")
  return low + floor(fraction * (high - low + 1))
end

globals.os = { date = from_host("date"), time = from_host("time") }

local kube = {
  getResourceQuantity = from_host("amount"),
  accuratePodRequirements = from_host("requirements"),
  getPodDependencies = from_host("dependencies"),
}

function kube.resourceAdd(...)
  local quantities, sum = { ... }, "0"
  for index = 1, select("#", ...) do sum = add(sum, quantities[index]) end
  return sum
end

local modules = { kube = kube, math = math, os = globals.os, string = string, table = lists }
function globals.require(name)
  return modules[name] or error("there is no module " .. tostring(name), 2)
end

-- A traceback searches the state's own globals for each function's name, and a script could make that search endless.
local own = _G
for name in next, own do own[name] = nil end

local function run(chunk, name, first, second)
  chunk()
  if type(globals[name]) ~= "function" then error("the script defines no function " .. name, 0) end
  local one, other = globals[name](first, second)
  return one, other
end

return globals, function(...) return pcall(run, ...) end
