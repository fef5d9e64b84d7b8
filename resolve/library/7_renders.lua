-- Working with `v3 render`, which a sandboxed script cannot start.

-- Resolve names a sequence plate.[1001-1096].exr. V3 counts a movie's frames from 0.
local function first_number(media)
    return tonumber(need(media, "GetClipProperty", "File Path"):match("%[(%d+)%-%d+%][^/\\]*$"))
end

local function range_flag(job, media)
    local first = need(job.item, "GetLeftOffset")
    local last = first + need(job.item, "GetDuration") - 1
    if conform_problem(job, media) then
        first, last = need(job.item, "GetSourceStartFrame"), need(job.item, "GetSourceEndFrame")
        last = math.min(last, need_number(media, "GetClipProperty", "Frames") - 1)
    end
    local base = first_number(media) or 0
    return ("--input-range %d-%d"):format(base + math.min(first, last), base + math.max(first, last))
end

local function show_render_range(job)
    local media = media_of(job.item)
    local path = need(media, "GetClipProperty", "File Path")
    if path == "" then
        stop("This clip is not one file, so `v3 render` cannot read it. Use Render in Place on it first.")
    end
    return job.item, ("For this trim, give `v3 render` %s. The source is %s"):format(range_flag(job, media), path)
end

-- What ImportMedia takes for a movie, or for the whole sequence that a frame belongs to.
local function import_entry(path)
    local head, digits, tail = path:match("^(.-)(%d+)(%D*%.%a+)$")
    local is_movie = (" mov mp4 mkv mxf "):find(" " .. path:match("%w*$"):lower() .. " ", 1, true)
    if is_movie or not digits or tail:find("[/\\]") then
        return path
    elseif (head .. tail):find("%", 1, true) then
        stop("Resolve reads % in a sequence's path as a frame number. Import it by hand and use Place Selected Render.")
    end
    local pattern = head .. "%0" .. #digits .. "d" .. tail
    local first, last = tonumber(digits), tonumber(digits)
    while first > 0 and bmd.fileexists(pattern:format(first - 1)) do
        first = first - 1
    end
    while bmd.fileexists(pattern:format(last + 1)) do
        last = last + 1
    end
    return { FilePath = pattern, StartIndex = first, EndIndex = last }
end

-- `v3 render` starts its frame numbers and timecode at those of the Input Range.
local function starts_with_source(render, media)
    local number = first_number(render)
    if number then
        return number == (first_number(media) or 0)
    end
    return need(render, "GetClipProperty", "Start TC") == need(media, "GetClipProperty", "Start TC")
end

local function place_render(job, render)
    local media = media_of(job.item)
    if need(render, "GetUniqueId") == need(media, "GetUniqueId") then
        stop("That is this clip's own media. Choose the file that `v3 render` wrote.")
    end
    local count = need_number(render, "GetClipProperty", "Frames")
    local placed = place_above(job, render, count)
    if need(job.item, "GetLeftOffset") > 0 and starts_with_source(render, media) then
        local advice = "The clip is trimmed, and this render may start earlier. If so, render it with %s."
        table.insert(job.warnings, advice:format(range_flag(job, media)))
    end
    copy_inspector(job, placed, placed)
    copy_grade(job, placed)
    return placed, ("Placed %d frames. The original is untouched, below."):format(count)
end

local function import_render(job)
    local opened, path = pcall(function() return (fu or job.resolve:Fusion()):RequestFile() end)
    if not opened then
        stop("This Resolve gives scripts no file dialog. Import the render by hand and use Place Selected Render.")
    elseif path and path ~= "" then
        local render = (try(job.pool, "ImportMedia", { import_entry(path) }) or {})[1]
            or stop("Resolve cannot import " .. path .. ". Render a format that it reads, such as ProRes or EXR.")
        return place_render(job, render)
    end
end

local function place_selected_render(job)
    local selected = try(job.pool, "GetSelectedClips") or {}
    if #selected ~= 1 then
        stop("Select the render, and nothing else, in the Media Pool and try again.")
    end
    return place_render(job, selected[1])
end
