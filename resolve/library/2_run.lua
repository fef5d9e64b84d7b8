-- Runs a menu entry on the current clip: all of it or none, with the outcome in a marker.

local MARKER_TAG = "org.v3plugin.report"
local MARKER_TRIES = 50

local function mark(target, first_frame, colour, name, note)
    try(target, "DeleteMarkerByCustomData", MARKER_TAG)
    -- A frame holds one marker, and the user's own stay.
    for frame = first_frame, first_frame + MARKER_TRIES do
        if try(target, "AddMarker", frame, colour, name, note, 1, MARKER_TAG) then
            return true
        end
    end
end

local function report(job, item, colour, name, note)
    print(name .. ": " .. note)
    -- A clip's markers count from the start of its media, not from its first visible frame.
    if not mark(item, try(item, "GetLeftOffset") or 0, colour, name, note) then
        mark(job.timeline, 0, colour, name, note)
    end
end

local function find_clip(job)
    job.resolve = resolve or (Resolve and Resolve()) or bmd.scriptapp("Resolve")
    job.project = need(need(job.resolve, "GetProjectManager"), "GetCurrentProject")
    job.timeline = try(job.project, "GetCurrentTimeline") or stop("No timeline is open. Open one and try again.")
    job.item = try(job.timeline, "GetCurrentVideoItem")
        or stop("There is no clip under the playhead. Park it on one, on the Edit or Color page, and try again.")
    job.pool = need(job.project, "GetMediaPool")
end

-- `action(job)` returns the clip that it made or changed and a sentence about it, or nothing if it was cancelled.
-- It lists in job.undo a function to take back each change, and in job.warnings what the colourist should check.
local function run(action)
    local job = { undo = {}, warnings = {} }
    local ok, result, summary = pcall(function()
        find_clip(job)
        return action(job)
    end)
    if not ok then
        try(job.resolve, "OpenPage", "edit") -- Other pages refuse to delete clips, or hide markers.
        for step = #job.undo, 1, -1 do
            job.undo[step]()
        end
        report(job, job.item, "Red", "V3 failed", tostring(result))
    elseif result then
        try(job.item, "DeleteMarkerByCustomData", MARKER_TAG)
        try(job.timeline, "DeleteMarkerByCustomData", MARKER_TAG)
        local warned = #job.warnings > 0
        table.insert(job.warnings, summary)
        report(job, result, warned and "Yellow" or "Green", "V3", table.concat(job.warnings, " "))
    end
end
