-- V3 for DaVinci Resolve. `v3 install resolve` pastes the library's files, in order, above each menu entry.
-- It is Lua 5.1 for the free edition's sandbox, which has no io, require or debug, and where print shows nothing.

-- Resolve reports a failure as nil or false, and a call that this version lacks raises. All three give nil here.
local function try(object, method, ...)
    local ok, result = pcall(function(...) return object[method](object, ...) end, ...)
    return ok and result or nil
end

local function stop(message)
    error(message, 0)
end

local function refused(what)
    stop("Resolve refused " .. what .. ". Close any open dialog and try again; V3 needs Resolve 19.1 or later.")
end

local function need(object, method, ...)
    return try(object, method, ...) or refused(method)
end

local function need_number(object, method, ...)
    return tonumber(need(object, method, ...)) or refused(method)
end
