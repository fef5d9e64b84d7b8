-- Slow motion. A composition cannot lengthen its clip, so V3 goes on a nested timeline that is already long enough.

local NAME_TRIES = 100
local ESSENTIAL_SETTINGS = {
    "useCustomSettings", "timelineFrameRate", "timelineResolutionWidth", "timelineResolutionHeight", "colorScienceMode",
}

-- A new timeline takes the project's settings, which the current one may override.
local function copy_settings(from, to)
    local settings = need(from, "GetSetting")
    if tostring(settings.useCustomSettings) ~= "1" then
        return
    end
    local function copy(key)
        return try(to, "GetSetting", key) == settings[key] or try(to, "SetSetting", key, tostring(settings[key]))
    end
    for _, key in ipairs(ESSENTIAL_SETTINGS) do -- These go first, as each unlocks or resets others.
        if settings[key] and not copy(key) then
            refused("the timeline setting " .. key)
        end
    end
    for key in pairs(settings) do
        copy(key) -- Many are read-only, so a refusal says nothing.
    end
end

local function new_timeline(job, name)
    for number = 1, NAME_TRIES do -- Resolve refuses a name that is taken.
        local timeline = try(job.pool, "CreateEmptyTimeline", number == 1 and name or name .. " " .. number)
        if timeline then
            table.insert(job.undo, function()
                try(job.project, "SetCurrentTimeline", job.timeline)
                try(job.pool, "DeleteTimelines", { timeline })
            end)
            return timeline
        end
    end
    refused("CreateEmptyTimeline")
end

local function check_length(item, count)
    if need(item, "GetDuration") ~= count then
        refused("to make a clip of " .. count .. " frames")
    end
    return item
end

-- A timeline with the trimmed clip on it `times` over. V3 reads only the first copy; the rest give it its length.
local function padded_nest(job, media, count, times)
    local first = need(job.item, "GetLeftOffset")
    local nest = new_timeline(job, ("%s V3 %g%%"):format(need(job.item, "GetName"), 100 / times))
    copy_settings(job.timeline, nest)
    need(job.project, "SetCurrentTimeline", nest)
    local start, copies = need(nest, "GetStartFrame"), {}
    for copy = 1, times do
        copies[copy] = check_length(append(job, media, first, count, 1, start + (copy - 1) * count), count)
    end
    need(job.project, "SetCurrentTimeline", job.timeline)
    return need(nest, "GetMediaPoolItem"), copies[1]
end

-- `times` is a whole number: 4 is 25%.
local function slow(job, times)
    local media = media_of(job.item)
    local problem = conform_problem(job, media)
    if problem then
        stop(problem .. ", or slow it with `v3 render`.")
    end
    local count = need(job.item, "GetDuration")
    local nest, source = padded_nest(job, media, count, times)
    local slowed = check_length(place_above(job, nest, count * times), count * times)

    local comp = need(slowed, "AddFusionComp")
    local first = comp_frame(comp, "RenderStart")
    local tool = add_v3(job, comp, first, first + count - 1)
    set(tool, "speed", 1 / times)

    copy_inspector(job, source, slowed)
    copy_grade(job, slowed)
    return slowed, ("%d frames slowed to %d. The original is untouched, below."):format(count, count * times)
end
