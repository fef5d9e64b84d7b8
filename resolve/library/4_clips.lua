-- Reading the current clip, and putting another above it.

local VIDEO_ONLY = 1

local function media_of(item)
    -- After one slow motion, the clip under the playhead is that one, whose media is only padding.
    local comp = need(item, "GetFusionCompCount") > 0 and try(item, "GetFusionCompByIndex", 1)
    if (try(try(comp, "FindTool", TOOL_NAME), "GetInput", "speed") or 1) ~= 1 then
        stop("This clip is already slowed by V3. Delete it or disable its track, and start from the original.")
    end
    return try(item, "GetMediaPoolItem")
        or stop("This clip has no media of its own. Make it a compound clip and try again.")
end

-- Why the clip's frames on the timeline are not its media's frames one for one, or nil if they are.
local function conform_problem(job, media)
    local clip_rate = need_number(media, "GetClipProperty", "FPS")
    local timeline_rate = need(job.timeline, "GetSetting", "timelineFrameRate")
    timeline_rate = tonumber(tostring(timeline_rate):match("[%d.]+")) -- It may read "29.97 DF".
    if math.abs(clip_rate - timeline_rate) > 0.01 then
        return ("This clip is %g fps on a %g fps timeline, which drops or repeats its frames. "
            .. "Give it the timeline's rate in Clip Attributes"):format(clip_rate, timeline_rate)
    end
    -- Speed cannot be read, but shows in the span of source frames. Either end can be one off, and 0 to 0 is unknown.
    local first, last = need(job.item, "GetSourceStartFrame"), need(job.item, "GetSourceEndFrame")
    if (first ~= 0 or last ~= 0) and math.abs(last - first - need(job.item, "GetDuration")) > 2 then
        return "This clip already has a speed change. Reset it to 100%"
    end
end

-- Adds `count` frames of `media`, from `first`, to the current timeline.
local function append(job, media, first, count, track, record_frame)
    local clip = {
        mediaPoolItem = media, startFrame = first, endFrame = first + count,
        mediaType = VIDEO_ONLY, trackIndex = track, recordFrame = record_frame,
    }
    local item = need(job.pool, "AppendToTimeline", { clip })[1] or refused("AppendToTimeline")
    need(item, "GetDuration") -- A clip that was not placed can still be returned.
    return item
end

-- On a new track nothing can be overwritten, and deleting the track takes everything back.
local function place_above(job, media, count)
    local track = need(job.timeline, "GetTrackCount", "video") + 1
    need(job.timeline, "AddTrack", "video")
    table.insert(job.undo, function() try(job.timeline, "DeleteTrack", "video", track) end)
    try(job.timeline, "SetTrackName", "video", track, "V3")
    return append(job, media, 0, count, track, need(job.item, "GetStart"))
end

local function copy_grade(job, target)
    if not try(job.item, "CopyGrades", { target }) then
        table.insert(job.warnings, "The grade was not copied; copy it on the Color page.")
    end
    local group = try(job.item, "GetColorGroup")
    if group and not try(target, "AssignToColorGroup", group) then
        table.insert(job.warnings, "This clip is not in the original's color group; add it on the Color page.")
    end
    if need(job.item, "GetFusionCompCount") > 0 then
        table.insert(job.warnings, "The original's Fusion composition is not included.")
    end
end

-- Copies the Inspector's values: how the picture is framed to one clip, and how it is composited to another.
local function copy_inspector(job, framed, composited)
    local missed = {}
    for key, value in pairs(need(job.item, "GetProperty")) do
        local target = (key == "Opacity" or key == "CompositeMode") and composited or framed
        local same = key == "__flags" or (try(target, "GetProperty", key) or false) == value
        if not same and not try(target, "SetProperty", key, value) then
            table.insert(missed, key)
        end
    end
    if #missed > 0 then
        table.insert(job.warnings, "Not copied from the Inspector: " .. table.concat(missed, ", ") .. ".")
    end
end
